site_name: softcg
strict: true
theme: readthedocs
hooks: [tools/manual_pages.py]
validation:
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: null
            show_source: false
            show_if_no_docstring: true
            members_order: source
            heading_level: 3
            filters: ["!^_"]
nav:
  - index.md
  - Getting started: [getting-started.md, installing.md, recipes.md, lab.md]
  - Guides:
      [rendering.md, scenes.md, cameras.md, shading.md, ray-tracing.md, animation.md, modeling.md, captures.md,
      robots.md, exporting.md, drawings.md, vision.md, datasets.md, drop-ins.md, gradients.md, opengl.md, viewer.md,
      explain.md]
  - Reference: [command-line.md, formats.md, api.md, limits.md, performance.md, CHANGELOG.md]
  - Internals: [architecture.md, CONTRIBUTING.md]
