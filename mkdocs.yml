# The manual as a site: `mkdocs build` writes it to build/site, and `mkdocs serve` shows it.
site_name: GRAPE for Python
site_dir: build/site
use_directory_urls: false
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

hooks: [scripts/site_hooks.py]  # the home page and the menu come from the README
watch: [README.md, grape]

theme:
  name: readthedocs
  highlightjs: false  # it would come from another host. Pygments colours the code instead
  navigation_depth: 3
extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 4}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            extensions: [scripts/site_docstrings.py]
            docstring_style: google
            docstring_section_style: list
            docstring_options: {warn_unknown_params: false}  # the keywords of a class line are in no signature
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
