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
  - installing.md
  - recipes.md
  - Drawing: [rendering.md, scenes.md, shading.md, cameras.md, hidden-surfaces.md, drawings.md, animation.md]
  - Files: [formats.md, gltf.md, usd.md, more-formats.md, scans.md, splats.md, robots.md, exporting.md]
  - Modelling: [transforms.md, modeling.md, curves-and-surfaces.md, solids.md]
  - Data and tests: [datasets.md, scene-datasets.md, vision.md, testing.md]
  - Switching: [mujoco.md, from-pyrender.md, gradients.md]
  - Looking and learning: [viewer.md, lab.md, explain.md, reference-pipeline.md]
  - OpenGL: [opengl.md, glsl.md, opengl-programs.md]
  - Reference: [command-line.md, api.md, limits.md, performance.md, architecture.md, CONTRIBUTING.md, CHANGELOG.md]
