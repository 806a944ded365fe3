"""Whatever the text, the outcome is a log or a program, and soon. SOFTCG_FUZZ_SEEDS=10:200 runs other mutations."""

import os
import random
import re
import time

import pytest
from glsl_samples import PROGRAMS
from shader_runs import fragment_shader, log_of

from softcg.glsl.check import compile_shader
from softcg.kernel import cache

SEEDS = range(*map(int, os.environ.get("SOFTCG_FUZZ_SEEDS", "0:6").split(":")))
TOKEN = re.compile(r"\s+|[\w.]*\d[\w.]*|\w+|[-+*/<>=!&|^#]+|.")
WORDS = sorted({word for program in PROGRAMS for text in program.values() for word in TOKEN.findall(text)})
WORDS += ["[]", "[0]", "[65535]", "-1", "2147483647", "4294967295u", "1e99", "void", "struct", "gl_PerVertex", "\\\n"]


def family(word):
    """A word swapped for one of its own family often leaves a shader that gets further."""
    patterns = (r"[-.]?\d", "(.?vec|mat|float|u?int|bool|void|.?sampler)", "(in|out|uniform|const|flat)$", "gl_", r"\w")
    return next((each for each in (*patterns, r"[-+*/<>=!&|^%]") if re.match(each, word)), "")


FAMILIES = {key: [word for word in WORDS if family(word) == key] for key in set(map(family, WORDS))}


def mutated(text, rng):
    words = TOKEN.findall(text)
    place = rng.choice([place for place, word in enumerate(words) if word.strip()])
    match rng.randrange(10):
        case 0:
            del words[place : place + rng.randint(1, 4)]
        case 1:
            words.insert(place, f" {rng.choice(WORDS)} ")
        case 2:
            place = rng.randrange(len(text))
            return text[:place] + chr(rng.choice([rng.randrange(256), 0xD800])) + text[place + rng.randrange(2) :]
        case 3 | 4:  # a statement goes, or comes from elsewhere
            statements, donor = text.split(";"), rng.choice(list(rng.choice(PROGRAMS).values())).split(";")
            place = rng.randrange(len(statements))
            statements[place : place + rng.randrange(2)] = rng.sample(statements + donor, rng.randrange(2))
            return ";".join(statements)
        case _:
            words[place] = rng.choice(FAMILIES[family(words[place])])
    return "".join(words)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_mutated_program_gives_a_log_or_links(seed, monkeypatch):
    monkeypatch.setattr(cache, "save_generated", lambda *_: None)
    rng = random.Random(seed)
    for _ in range(50):
        sources = dict(rng.choice(PROGRAMS))
        stage = rng.choice(list(sources))
        for _ in range(rng.choice([1, 1, 2])):
            sources[stage] = mutated(sources[stage], rng)
        log_of(**({stage: sources[stage]} if rng.random() < 0.5 and stage != "geometry" else sources))


@pytest.mark.parametrize("sources", PROGRAMS)
def test_the_programs_link_before_they_are_mutated(sources):
    assert log_of(**sources) == ""


EDGES = "0 1 -1 2 32 64 2147483647 (-2147483647-1) 4294967295u 4294967296 0u 0x 08 1e39 1e-50 0.0 .5 true A __LINE__"
FORMS = "(@+@) (@*@) (@/@) (@%@) (@<<@) (@>>@) (@&@) (@<@) (@&&@) (@?@:@) -@ ~@ !@ defined(A) F(@)"
CALLS = "float(@) int(@) uint(@) ivec2(@)[@] mat2(@)[@].x int[](@,@)[@] abs(@) pow(@,@) clamp(@,@,@) inverse(mat2(@))"
USES = ["const int a = int(@);", "float b[@];", "uniform float c = float(@);", "layout(location = @) out vec4 d;"]
DIRECTIVES = ["#if @\n#endif", "#if @", "#elif @", "#else", "#endif", "#line @ @", "#define A $", "#define F(a) $", "$"]
SCRAPS = ["A", "F", "F(", "(", ")", ",", "##", "#", "a", "defined", "1", "\\\n", "/*", "*/", "//"]


def filled(form, forms, depth, rng):
    """Each @ becomes an expression, and each $ a few tokens."""

    def expression(_):
        return filled(rng.choice(forms.split()), forms, depth - 1, rng) if depth else rng.choice(EDGES.split())

    return re.sub("@", expression, form).replace("$", " ".join(rng.choices(SCRAPS, k=rng.randrange(6))))


@pytest.mark.parametrize("seed", SEEDS)
def test_directives_and_constants_at_the_edges_of_arithmetic_give_a_log_or_compile(seed):
    rng, outcomes = random.Random(seed), set()
    for _ in range(40):
        directives = [filled(each, FORMS, rng.randrange(3), rng) for each in rng.choices(DIRECTIVES, k=3)]
        for head in ("\n".join(directives), filled(rng.choice(USES), f"{FORMS} {CALLS}", rng.randrange(3), rng)):
            compiled = compile_shader(fragment_shader("", f"\n{head}\n"), "fragment")
            assert compiled.shader or "error" in compiled.log
            outcomes.add(bool(compiled.shader))
    assert outcomes == {True, False}


def lines(pattern, count):
    return "".join(pattern.replace("@", str(n + 1)).replace("$", str(n)) + "\n" for n in range(count))


# A body, what comes before main, and a part of the log.
EXCESSES = {
    "macro bomb": ("M60", "\n#define M0 x++;\n" + lines("#define M@ M$ M$", 60), "tokens"),
    "bomb of nothing": ("M60", "\n#define M0\n" + lines("#define M@ M$ M$", 60), "tokens"),
    "argument bomb": ("D(" * 60 + "x" + ")" * 60, "\n#define D(a) a a\n", "tokens"),
    "empty arguments": ("E() " * 9000, f"\n#define E(a) {'a ' * 50000}\n", "tokens"),
    "pasting bomb": ("Q(" * 40 + "x" + ")" * 40, "\n#define P(a) a##a\n#define Q(a) P(a)\n", "##"),
    "macro chain": ("M20000", lines("\n#define M@ M$", 20000), "nest"),
    "nested macro calls": ("F(" * 50000 + ")" * 50000, "\n#define F(a) a\n", "tokens"),
    "long text": (" " * 2**20, "", "characters"),
    "long name": ("a" * 500000 + ";", "", "characters"),
    "long number": ("1" * 500000 + ";", "", "characters"),
    "parentheses": ("(" * 50000 + "x" + ")" * 50000 + ";", "", "nest"),
    "braces": ("{" * 50000 + "}" * 50000, "", "nest"),
    "brackets": ("x[" * 50000 + "0" + "]" * 50000 + ";", "", "nest"),
    "signs": ("- " * 50000 + "x;", "", "nest"),
    "swizzles": ("result" + ".xy" * 50000 + ";", "", "nest"),
    "nested conditions": ("if (x > 0) " * 20000 + ";", "", "nest"),
    "huge array": ("float a[2147483647];", "", "too large"),
    "struct bomb": ("", "struct S0 { int a; };" + lines("struct S@ { S$ a, b; };", 60), "too large"),
    "struct chain": ("", "struct S0 { int a; };" + lines("struct S@ { S$ a; };", 9000), "nest"),
    "many arrays": (lines("int a@[60000]; a@[x] = 1;", 9), "", "arrays have more than"),
    "many copies": ("int a[60000];" + "a[1] = x;" * 9000, "", "too large"),
    "many globals": ("", lines("uniform float u@;", 20000), "globals"),
    "many uniforms": ("result.x = uint(u[x].x);", "uniform vec4 u[9000];", "uniforms"),
    "call bomb": ("f60();", "float v; void f0() { v = exp(v); }" + lines("void f@() { f$(); f$(); }", 60), "too large"),
    "empty calls": ("f60();", "void f0() {}" + lines("void f@() { f$(); f$(); }", 60), "too large"),
    "call chain": ("f5000();", "void f0() {}" + lines("void f@() { f$(); }", 5000), "nest"),
    "many operations": ("vec4 v = gl_FragCoord;" + "v = tanh(v);" * 2000, "", "operations"),
    "many cases": (f"switch (x) {{ {lines('case @:', 30000)} case 1: break; }}", "", "already"),
    "many unknown names": (
        lines("name@x = 1;", 30),
        f"void f() {{}} {lines('struct name@ { int a; };', 9000)}",
        "name1x",
    ),
}


@pytest.mark.parametrize("name", EXCESSES)
def test_a_shader_past_a_limit_is_refused_quickly(name):
    body, head, cause = EXCESSES[name]
    start = time.process_time()
    log = log_of(fragment=fragment_shader(body, head))
    assert cause in log
    assert len(log) < 10_000
    assert time.process_time() - start < 10
