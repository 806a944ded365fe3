"""A GLSL compiler, whose code runs sixteen invocations at once. Its files are its stages:

    preprocess   text into tokens, with macros expanded
    parse        tokens into `syntax`
    check        syntax into a typed `tree`; with `declarations`, `qualifiers`, `expressions`, `operators`, `symbols`
    link         shaders into a program, with one `stage` of each kind; `uniforms` and `varyings` place everything
    lower        a stage's tree into `ssa`: scalars, with functions inlined and control flow masked
    emit         SSA into LLVM IR, and that into machine code

`functions`, `elementary`, `lookups` and `prelude` are the built-ins. `abi` is all that a caller of the code needs.
"""
