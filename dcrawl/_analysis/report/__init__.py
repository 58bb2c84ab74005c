"""The site audit: `survey` reads the records, `report` lists the sections, `as_*` write them."""
