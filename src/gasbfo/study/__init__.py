"""Ask and tell: joins the store, the colony and the condenser."""
