"""Units, second header rows, and columns that spaces keep apart."""

import subprocess
import sys

import pytest

from gasbfo import Choice, Float, Int, Study
from gasbfo.store.units import same_unit


@pytest.fixture
def study():
    space = {"solvent": Choice(["DMF", "ethyl acetate"]), "T": Float(0, 2000, unit="°C")}
    return Study(space, objectives={"yield": "max"})


def results(study):
    return [(*trial.point.values(), trial.value) for trial in study.trials]


@pytest.mark.parametrize(
    "spellings",
    [
        "°C|degC|deg C|℃|ºC|° C|degrees Celsius|Celsius|oC|deg_C",
        "mL|ml|millilitre|milliliters|cm3|cm³|cc",
        "µm|μm|um|micron",
        "%|percent|Percent",
        "mol%|mol %|mol-%",
        "wt%|wt.%|wt %",
        "rpm|RPM|rev/min",
        "h|hr|hours|Hours",
        "1/min|min-1|min⁻¹|min^-1|/min",
        "M|mol/L|mol L-1|mol·dm⁻³|mmol/mL",
        "W/(m K)|W/m/K|W·m⁻¹·K⁻¹",
        "°C/min|K/min",
        "mg/kg|µg/g",
    ],
)
def test_spellings_of_one_unit_agree(spellings):
    first, *others = spellings.split("|")
    assert [other for other in others if not (same_unit(first, other) and same_unit(other, first))] == []


@pytest.mark.parametrize(
    "units",
    [
        "mL|ML|L|µL",
        "mm|Mm|mM|MM|m",
        "%|mol%|wt%|vol%|ppm|mol|1",
        "°C|K|C|°F|°",
        "rpm|Hz|rad/s|Bq|1/min",
        "ms|m s|mS|Ms",
        "mohm|MOhm",
        "g/kg|mL/L|mmol/mol",
        "equiv|scoops|mU|MU",
        "m|9**9**9**9|m**9**9**9|((min^9)^9)^9|m^99999999|2 m|m +|(m|m)|m/|/|**|nan|lambda|'|m\\|m\0|dB/m|1/0|m**",
    ],
)
def test_different_units_never_agree(units):
    units = units.split("|")
    assert [(a, b) for a in units for b in units if same_unit(a, b) != (a == b)] == []


def test_pint_is_loaded_only_when_spellings_differ(tmp_path):
    (tmp_path / "same.csv").write_text("T [°C],T sensor,value (GC) [%]\n°C,-,%\n80 °C,a,5%\n")
    (tmp_path / "other.csv").write_text("T [celsius],value\n81,5\n")
    script = (
        "import sys, gasbfo; study = gasbfo.Study({'T': gasbfo.Float(0, 99, unit='\\xb0C')})\n"
        "study.import_table('same.csv'); assert 'pint' not in sys.modules\n"
        "study.import_table('other.csv'); assert 'pint' in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True, cwd=tmp_path)


@pytest.mark.parametrize(
    "header",
    [
        "solvent,T (degC),yield",
        "solvent,T,yield (GC) [%]",
        "solvent (dry),T (bath) [°C],yield (GC) (%)",
        "solvent,T [°C] (set),yield [g/(m2 h)]",
        "solvent,T / °C,yield %",
        "solvent,T in degC,yield%,yield / cost",
        "# solvent,T_degC,yield",
        "solvent,T,yield\n-,°C,%",
        "solvent,T,yield\n[-],[degC],[-]",
        "solvent,T,yield\n-,-,-",
        "solvent,T,yield\nname,in °C,percent",
        "solvent,T,yield\nDATA,DATA,DATA",
        "solvent,T,yield\ncategorical,float64,objective",
        "solvent,T,yield\n<chr>,<dbl>,<dbl>",
        "solvent,T,yield\ndiscrete,continuous,continuous\n,,class",
        "solvent,T,yield\nWhich solvent,Bath temperature (°C),Isolated yield\nstr,f64,f64\n,°C,%",
        "solvent,T,yield,trial,status\n,°C,%,#,text",
        "Conditions,,yield\nsolvent,T,",
        "```csv\nsolvent,T,yield\n---,---,---",
    ],
)
def test_headers_as_people_write_them(study, imported, header):
    imported(study, f"{header}\nDMF,80,61.5\n")
    assert results(study) == [("DMF", 80, 61.5)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("solvent,T (C),yield\nDMF,80,1", "is in C"),
        ("solvent,T (bath) [K],yield\nDMF,80,1", "is in K"),
        ("solvent,T [9**9**9],yield\nDMF,80,1", "is in 9"),
        ("solvent,T / K,yield\nDMF,80,1", "no column 'T'"),
        ("solvent,T,yield / cost\nDMF,80,1", "no column 'yield'"),
        ("solvent,T [K],yield\n-,°C,%\nDMF,80,1", "is in K"),
        ("solvent,T,yield\nstr,float,float\n-,K,%\nDMF,80,1", "row 3.*is in K"),
        ("solvent,T,yield\n-,degrees Fahrenheit,%\nDMF,80,1", "is in degrees Fahrenheit"),
        ("solvent,T,yield\n-,Bath temperature in K,%\nDMF,80,1", "is in K"),
        ("solvent,T,yield\n-,Temperature kelvin,%\nDMF,80,1", "is in kelvin"),
        ("solvent,T,yield\nstr,float [K],float\nDMF,80,1", "is in K"),
        ("solvent,T,yield\nDMF,353 K,1", "'353 K' is not a number in °C"),
        ("solvent,T,yield\nDMSO,,\nDMF,80,1", "Row 2, column 'solvent'"),
        ("solvent,T,yield (GC) [%],yield (NMR) [%]\nDMF,80,1,2", "both mean yield"),
        ("solvent T yield\n        K\nDMF 80 5", "row 2: it has 1 cells"),
        ("solvent T yield\nDMF 1 910 5\nDMF 80 5", "row 2: it has 4 cells"),
        ("solvent T yield\nDMF 80 5\nDMF    5", "row 3: it has 2 cells"),
        ("solvent\tT\tyield\nDMF\t80,5 °C\t1\nDMF\t1.200 °C\t1", "may be 1.2 or 1200"),
    ],
)
def test_a_doubtful_header_or_unit_is_refused(study, imported, text, cause):
    with pytest.raises(ValueError, match=cause):
        imported(study, text)
    assert study.trials == []


def test_a_cell_may_end_in_any_spelling_of_its_unit(study, imported):
    imported(study, "solvent,T,yield [percent]\nDMF,80 degC,5%\nDMF,8.1e1℃,6 %\n")
    assert results(study) == [("DMF", 80, 5), ("DMF", 81, 6)]


def test_a_choice_has_a_unit_like_any_parameter(imported, tmp_path):
    study = Study({"volume": Choice([5, 10], unit="mL")})
    for text in ("volume [L],value\n5,1\n", "volume,value\nL,-\n5,1\n", "volume,value\n5 L,1\n"):
        with pytest.raises(ValueError, match="L"):
            imported(study, text)
    imported(study, "volume (ml),value\n5,1\n10 mL,2\n")
    imported(study, "volume,value\nml,-\n5,3\n")
    assert results(study) == [(5, 1), (10, 2), (5, 3)]
    study.export_table(tmp_path / "out.csv")
    assert "volume [mL]" in (tmp_path / "out.csv").read_text()


def test_a_units_case_counts_unless_the_whole_heading_was_put_in_capitals(imported):
    study = Study({"volume": Choice([5, 10], unit="mL"), "P": Float(0, 9, unit="mW")})
    for header in ("volume [ML],P [mW]", "VOLUME [L],P [mW]", "VOLUME [ML],P [MW]"):
        with pytest.raises(ValueError, match="but the study's unit"):
            imported(study, f"{header},value\n5,2,1\n")
    imported(study, "VOLUME [ML],P,VALUE\n5,2,1\n")
    assert results(study) == [(5, 2, 1)]


def test_dakotas_table(imported):
    text = (
        "%eval_id interface             x1             x2         obj_fn \n"
        "1            NO_ID            0.9           -1.1         0.0002 \n"
        "2            NO_ID             -2              1        3.6e+03 \n"
    )
    for objectives in ({"obj_fn": "min"}, None):
        study = Study({"x1": (-2, 2), "x2": (-2, 2)}, objectives=objectives)
        imported(study, text, "tabular.dat")
        assert results(study) == [(0.9, -1.1, 0.0002), (-2, 1, 3600)]
        assert imported(study, text, "tabular.dat").known == [0, 1]


@pytest.mark.parametrize(
    "text",
    [
        "# x n value\n1.5e+00 2.0e+00 3.0e+00\n# restarted here\n2.5e+00 4.0e+00 5.0e+00\n",  # numpy.savetxt
        "%x n value\n1.5 2 3\n2.5 4 5\n",
        "     x  n  value\n0  1.5  2      3\n1  2.5  4      5\n",  # pandas
        '"x" "n" "value"\n"1" 1.5 2 3\n"2" 2.5 4 5\n',  # R
        "Run of 4 March\n\n  x [mm]   n   value (GC)\n  ------ ---   ----------\n  1.5   2   3\n  2.5   4   5\n",
        "x\tn\tvalue\n1.5\t\t2\t\t3\n2.5 \t4    5\n",
        "x    n    value    run by\n1.5  2    3        Ann B. Lee\n2.5  4    5        Bo\n",
        "| x | n | value |\n|---|:-:|------:|\n| 1.5 | 2 | 3 |\n| 2.5 | 4 | 5 |\n",
    ],
)
def test_aligned_columns(imported, text):
    study = Study({"x": Float(0, 9, unit="mm"), "n": Int(1, 9)})
    imported(study, text, "table.txt")
    assert results(study) == [(1.5, 2, 3), (2.5, 4, 5)]


def test_aligned_labels_may_hold_a_space(study, imported):
    imported(study, "solvent        T   yield\nethyl acetate  80  5\nDMF            90  6\n")
    assert results(study) == [("ethyl acetate", 80, 5), ("DMF", 90, 6)]
