site_name: Tides
theme:
  name: material
  font: false
  features: [content.code.copy]
markdown_extensions:
  - admonition
  - pymdownx.arithmatex: {generic: true}
  - pymdownx.caret
  - pymdownx.details
  - pymdownx.fancylists
  - pymdownx.highlight: {line_spans: __span, pygments_lang_class: true, anchor_linenums: true}
  - pymdownx.superfences
  - pymdownx.tabbed: {alternate_style: true}
  - pymdownx.tasklist: {custom_checkbox: true}
  - pymdownx.tilde
  - pymdownx.emoji:
      emoji_index: !!python/name:material.extensions.emoji.twemoji
      emoji_generator: !!python/name:material.extensions.emoji.to_svg
  - attr_list
  - toc: {permalink: true}
