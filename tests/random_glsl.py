"""Seeded GLSL 3.30 programs whose lanes diverge, and whose results the specification defines to the bit.

Numbers are uints, which wrap, or small whole floats. An expression has no side effects, but in the forms whose order is
defined: statements, &&, ||, ?: and the comma.
"""

import random

HEAD = """#version 330 core
struct Inner { uvec2 v; uint a[3]; };
struct Outer { uint n; Inner inner[2]; bool flag; };
uniform uvec4 seeds;
uniform uint numbers[6];
const uint TABLE[7] = uint[](3u, 1u, 4u, 15u, 92u, 65u, 358u);
uint hash = 1u, given = 2u, emitted = 3u;
uvec4 wide = uvec4(5u, 6u, 7u, 8u);
uint row[5] = uint[](1u, 2u, 3u, 4u, 5u);
Outer outer = Outer(1u, Inner[](Inner(uvec2(2u), uint[](3u, 4u, 5u)), Inner(uvec2(6u), uint[](7u, 8u, 9u))), true);
mat3 matrix = mat3(2.0);
bool note(uint x) { hash = hash * 31u + x; return (hash & 4u) == 0u; }
bool note(uvec2 x) { hash ^= x.x - x.y; return x.x < x.y; }
"""
RESULT = """uvec4(hash + given * 3u + emitted * 5u, wide.x + wide.y * 3u + wide.z * 5u + wide.w * 7u,
    row[0] + row[1] * 3u + row[2] * 5u + row[3] * 7u + row[4] * 11u + uint(dot(matrix * vec3(1, 3, 5), vec3(1, 7, 9))),
    outer.n + uint(outer.flag) + outer.inner[0].v.x * 3u + outer.inner[1].v.y * 5u + outer.inner[0].a[1] * 7u
    + outer.inner[1].a[0] * 11u + outer.inner[1].a[2] * 13u)"""


class Generator:
    def __init__(self, seed, may_discard):
        self.random, self.may_discard, self.serial = random.Random(seed), may_discard, 0
        self.functions = []  # each name, with its parameters' qualifiers
        self.writable, self.readable, self.arrays = [], [], []

    def pick(self, *choices):
        """One of them; a function is called only if it is picked."""
        choice = self.random.choice(choices)
        return choice() if callable(choice) else choice

    def name(self):
        self.serial += 1
        return f"v{self.serial}"

    def index(self, count, depth=1):
        return self.pick(
            str(self.random.randrange(count)),
            f"seeds.{self.pick(*'xyzw')} % {count}u",
            lambda: f"{self.number(depth - 1)} % {count}u",
            lambda: f"int({self.number(depth - 1)} % {count}u)",
        )

    def place(self, depth=1):
        own = self.pick("hash", "given", "emitted", *self.writable * 3)
        if depth <= 0:
            return self.pick(own, own, own, "wide.y", "row[2]", "outer.n")
        return self.pick(
            own,
            own,
            lambda: f"{self.pick('row', *self.arrays * 2)}[{self.index(5, depth)}]",
            lambda: f"wide[{self.index(4, depth)}]",
            lambda: f"outer.inner[{self.index(2, depth)}].a[{self.index(3, depth)}]",
            lambda: f"outer.inner[{self.index(2, depth)}].v.{self.pick(*'xy')}",
        )

    def number(self, depth=2):
        if depth <= 0:
            return self.pick(
                f"{self.random.randrange(40)}u", f"seeds.{self.pick(*'xyzw')}", *self.readable, *[self.place(0)] * 2
            )

        def part():
            return self.number(depth - 1)

        return self.pick(
            *[lambda: f"({part()} {self.pick(*'+-*^&|+^')} {part()})"] * 4,
            *[lambda: self.place(depth)] * 2,
            part,
            lambda: f"({part()} {self.pick('<<', '>>')} ({part()} & 7u))",
            lambda: f"({part()} {self.pick(*'/%')} (({part()} & 63u) + 1u))",
            lambda: f"uint(int({part()}) >> 3)",
            lambda: f"{self.pick('min', 'max')}({part()}, {part()})",
            lambda: f"({self.test(depth - 1)} ? {part()} : {part()})",
            lambda: f"TABLE[{self.index(7, depth)}]",
            lambda: f"numbers[{self.index(6, depth)}]",
            lambda: f"wide.wzx[{self.index(3, depth)}]",
            lambda: f"uint(matrix[{self.index(3, depth)}][{self.index(3, depth)}])",
        )

    def test(self, depth=1):
        return self.pick(
            *[lambda: f"(({self.number(depth)} & {self.pick(1, 2, 3, 5)}u) {self.pick('==', '!=')} 0u)"] * 3,
            lambda: f"({self.number(depth)} % 7u {self.pick('<', '<=', '>', '>=')} {self.number(0)} % 5u)",
            lambda: f"(int({self.number(depth)}) < int({self.number(0)}))",
            f"(seeds.{self.pick(*'xyzw')} % 3u == 1u)",
            lambda: self.pick("outer.flag", "!outer.flag", "true", "false", "(outer.inner[0] != outer.inner[1])"),
        )

    def condition(self):
        """With side effects, at times."""
        return self.pick(
            *[self.test] * 4,
            lambda: f"({self.condition()} {self.pick('&&', '||')} {self.condition()})",
            lambda: f"({self.test()} {self.pick('&&', '||')} note({self.pick(self.number(1), 'wide.zx')}))",
            lambda: f"({self.test()} ? ({self.place(0)}++ & 1u) == 0u : note({self.number(1)}))",
            lambda: f"({self.place(0)} += 3u, {self.test()} ^^ {self.test()})",
        )

    def assignment(self):
        swizzle = "".join(self.random.sample("xyzw", 2))
        return self.pick(
            *[lambda: f"{self.place()} {self.pick('=', '+=', '-=', '^=', '+=')} {self.number()};"] * 5,
            lambda: f"hash = hash * 33u + {self.number()};",
            lambda: self.pick(f"{self.place()}++;", f"--{self.place()};"),
            lambda: f"wide.{swizzle} {self.pick('=', '+=', '^=')} uvec2({self.number(1)}, wide.{swizzle[0]});",
            lambda: f"outer.flag = {self.condition()};",
            lambda: f"outer.inner[{self.index(2)}] = outer.inner[{self.index(2)}];",
            lambda: f"{self.pick('row', *self.arrays)} = {self.pick('row', *self.arrays)};",
            lambda: f"matrix[{self.index(3)}].{self.pick(*'xyz')} = float({self.number(1)} & 15u);",
            lambda: f"matrix[{self.index(3)}] = matrix[{self.index(3)}].zxy;",
        )

    def call(self):
        """What is copied out goes to locals that are all different, since the order of the copies is not defined."""
        if not self.functions:
            return self.assignment()
        name, qualifiers = self.random.choice(self.functions)
        outs = {place: self.name() for place, each in enumerate(qualifiers) if each != "in"}
        before = "".join(f"uint {each}[2] = uint[]({self.number(0)}, 1u); " for each in outs.values())
        arguments = [
            f"{outs[place]}[{self.pick(0, f'{self.readable[0]} & 1u')}]" if place in outs else self.number(1)
            for place in range(len(qualifiers))
        ]
        call, result = f"{name}({', '.join([*arguments, self.pick('row', *self.arrays)])})", self.name()
        call = self.pick(call, f"{self.test()} ? {call} : 7u")
        after = "".join(f" + {each}[0] * 3u + {each}[1]" for each in outs.values())
        return f"{{ {before}uint {result} = {call}; {self.place()} += {result}{after}; }}"

    def declaration(self):
        name = self.name()
        if self.random.random() < 0.3:
            text = f"uint {name}[5] = uint[]({', '.join(self.number(0) for _ in range(5))});"
            self.arrays.append(name)
        else:
            text = f"uint {name} = {self.number()};"
            self.writable.append(name)
        return text

    def block(self, depth, jumps, counter=None, count=None):
        outer = self.writable, self.readable, self.arrays
        self.writable, self.readable, self.arrays = map(list, outer)
        self.readable += [counter] * 2 if counter else []
        lines = [self.statement(depth, jumps) for _ in range(count or self.random.randint(1, 3))]
        if not count and self.random.random() < 0.15:
            lines.append(self.pick("", *(each for each in jumps if each != "discard;")))
        self.writable, self.readable, self.arrays = outer
        return "{\n" + "\n".join(lines) + "\n}"

    def loop(self, depth, jumps):
        i, end = self.name(), self.pick("3u", "seeds.x % 4u", f"({self.number(1)} & 3u)")
        body = self.block(depth, sorted({*jumps, "break;", "continue;"}), i)
        return self.pick(
            f"for (uint {i} = 0u; {i} < {end}; {i}++) {body}",
            f"for (uint {i} = 0u; {i} < 4u && {self.condition()}; {i}++, hash += {i}) {body}",
            f"{{ uint {i} = 0u; while ({i}++ < {end}) {body} hash += {i}; }}",
            f"{{ uint {i} = 0u; do {body} while (++{i} < {end}); hash ^= {i}; }}",
            f"{{ uint {i} = 0u; while (true) {{ if (++{i} > {end}) break; {body} }} }}",
        )

    def switch(self, depth, jumps):
        labels = self.random.sample(["default", *(f"case {n}u" for n in range(5))], self.random.randint(1, 4))
        inner = sorted({*jumps, "break;"})
        cases = [f"{label}: {self.block(depth, inner)} {self.pick('', 'break;')}\n" for label in labels]
        return f"switch ({self.pick(self.number(1), self.number(1), 'seeds.y')} % 5u) {{\n{''.join(cases)}}}"

    def chain(self, jumps):
        """Long enough to be made flat."""
        key = self.pick(*self.readable)
        arms = [f"if ({key} % 23u == {n}u) {self.pick(*[f'hash += {n}u;'] * 6, *jumps)}" for n in range(19)]
        return f"{' else '.join(arms)} else {self.block(0, jumps)}"

    def statement(self, depth, jumps):
        def leave():
            jump = self.pick(*jumps)
            return f"if ({self.condition()}{f' && {self.number(1)} % 7u == 0u' * (jump == 'discard;')}) {jump}"

        simple = [self.assignment] * 3 + [self.declaration, self.call] + [leave] * bool(jumps)
        if depth <= 0:
            return self.pick(*simple)
        if self.random.random() < 0.02:
            return self.chain([each for each in jumps if each != "discard;"])
        return self.pick(
            *simple,
            lambda: f"if ({self.condition()}) {self.block(depth - 1, jumps)}",
            lambda: f"if ({self.condition()}) {self.block(depth - 1, jumps)} else {self.block(depth - 1, jumps)}",
            *[lambda: self.loop(depth - 1, jumps)] * 2,
            lambda: self.switch(depth - 1, jumps),
        )

    def function(self, count):
        """They are overloads, told apart by how many parameters they have."""
        qualifiers = [self.pick("in", "out", "inout") for _ in range(count)]
        names = [self.name() for _ in qualifiers]
        self.readable, self.writable, self.arrays = ["fixed_"], list(names), ["own"]
        parameters = "".join(f"{each} uint {name}, " for each, name in zip(qualifiers, names, strict=True))
        start = "".join(f"{name} = 9u; " for each, name in zip(qualifiers, names, strict=True) if each == "out")
        body = self.block(2, [f"return {self.number(1)};", *["discard;"] * self.may_discard], count=2)
        self.functions.append(("f", qualifiers))
        return f"uint f({parameters}uint own[5]) {{ uint fixed_ = hash; {start}{body} return {self.number()}; }}\n"

    def shader(self):
        """It has `uvec4 run(uint x, uint y)`."""
        functions = "".join(self.function(count) for count in (1, 2))
        self.readable, self.writable, self.arrays = ["x", "y"], [], []
        body = self.block(3, ["return;", *["discard;"] * self.may_discard], count=5)
        start = "hash = x * 7u + y; wide.xz += uvec2(x, y); row[1] = y; outer.n = x ^ y;"
        return f"""{HEAD}{functions}void work(uint x, uint y) {{ {start} {body} }}
uvec4 run(uint x, uint y) {{ work(x, y); return {RESULT}; }}
"""


def program(seed):
    """A vertex and a fragment shader. An odd seed has its work in the first, which draws points."""
    if seed % 2:
        vertex = """layout(location = 0) in vec2 corner; flat out uvec4 made;
void main() { gl_Position = vec4(corner, 0, 1); made = run(uint(gl_VertexID) & 15u, uint(corner.y * 8.0 + 8.0)); }"""
        fragment = "#version 330 core\nflat in uvec4 made; out uvec4 result; void main() { result = made; }"
        return Generator(seed, False).shader() + vertex, fragment
    vertex = """#version 330 core
layout(location = 0) in vec2 corner; out vec2 place;
void main() { gl_Position = vec4(corner, 0, 1); place = corner * 8.0 + 8.0; }"""
    fragment = "in vec2 place; out uvec4 result; void main() { result = run(uint(gl_FragCoord.x), uint(place.y)); }"
    return vertex, Generator(seed, True).shader() + fragment
