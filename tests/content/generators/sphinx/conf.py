project = "Tides"
extensions = ["sphinx_design", "sphinx_tabs.tabs"]
