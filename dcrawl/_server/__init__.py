"""`dcrawl serve`. Begin at `app.py`; `access.py` decides who gets in."""
