"""The pieces from which programs are made.

- A fragment starts with "- ", and then perhaps with its needs in braces: the oldest release, the
  oldest architecture, options, "ptxas" for a real target, or "warns" if -Werror would refuse it.
- What follows "=>" is the body of a kernel with the parameters int *x, float *y, int v and int w.
- «a¦b¦c» is a slot, whose text an edit replaces by another. ‹a¦b› is a slot that leaves the used
  device code alone. Slots do not nest.
- $name stands for one of PARTS[name], which is drawn once when the program is composed.
- K stands for "__global__ void" and D for "__device__".
"""

PARTS = {
    "small": ["«1¦2¦3¦4»", "«3¦7¦8¦9»", "«15¦16¦17¦31»"],
    "int": [
        "$small",
        "«-1¦1¦-2¦2»",
        "«2147483647¦2147483646¦(-2147483647 - 1)»",
        "«0x10000¦0x10001¦0xffff»",
        "«'a'¦'b'¦'\\x7f'¦'\\0'»",
    ],
    "float": [
        "«0x1.000002p0f¦0x1.000004p0f¦0x1.fffffep-1f¦-0x1.000002p0f»",
        "«0.0f¦-0.0f¦0x1p-149f¦-0x1p-149f¦0x1p-148f»",
        "«0.1f¦0.10000001f¦0.099999994f¦-0.1f»",
        "$nan",
        '«__builtin_huge_valf()¦-__builtin_huge_valf()¦0x1.fffffep127f¦__builtin_nansf("1")»',
    ],
    "nan": ['«__builtin_nanf("")¦__builtin_nanf("1")¦__builtin_nanf("2")¦-__builtin_nanf("")»'],
    "double": [
        "«0x1.0000000000001p0¦0x1.0000000000002p0¦0x1.fffffffffffffp-1»",
        "«0.0¦-0.0¦0x1p-1074¦0x1p-1073»",
        "«0.1¦0.10000000000000002¦0.1f¦-0.1»",
        '«__builtin_nan("")¦__builtin_nan("1")¦-__builtin_nan("")¦__builtin_huge_val()»',
    ],
    "string": [
        '"«a¦b¦A¦a ¦a  ¦a\\n»"',
        '"a\\0«b¦c¦\\0¦bb»"',
        '"«\\377¦\\376¦\\\\377¦é¦è»"',
        '"«/* a */¦/* b */¦// a¦__T1¦__T2¦__cuda_local_var_1_2_a¦__cuda_local_var_3_2_a»"',
        'R"(a«\n¦\n\n¦\n# 1 "a.cu"\n¦\n# 2 "a.cu"\n¦ \n»b)"',
    ],
    # Each of these conditions is false for the values of v that the program may assume.
    "bad": [
        "v < «0¦-1¦-9¦8¦64»",
        "v «<¦>¦==¦!=¦>=» 0",
        "(unsigned)v «>¦>=¦<» «7¦8¦15¦255»",
        "«(unsigned)¦(int)¦(short)¦(unsigned char)»v > «7¦63»",
        "v & «1¦3¦7¦8¦0x80000000»",
        "v % «2¦4¦8» «!=¦==» 0",
        "v != «0¦1¦5¦8¦w»",
        "«v¦w» < 0 «||¦&&¦|» v > «7¦100»",
        "«!¦»(v >= 0 && v < «4¦8¦9¦w»)",
        "v >> «1¦3¦8¦31»",
        "«v¦w¦x[1]¦(int)threadIdx.x¦v - w» < 0",
        "v «<¦>¦!=¦==» w",
    ],
    "use": [
        "x[0] = v / 8; x[2] = v % 8; x[3] = v > w; x[4] = v < 8; x[5] = v & 3; x[6] = v == 0;",
        "x[v] = v % 4; if (v > 7) x[2] = w; if (v < 0) x[3] = 1; if (v & 1) x[4] = v < w;",
        "*x = v < 0 ? -v : v; x[2] = v >> 3; x[3] = v / 2; x[4] = v > 63; x[5] = v != w;",
    ],
    "never": ["__builtin_unreachable();", "{ __builtin_unreachable(); }"],
    "loop": [
        "for (int i = 0; i < v; i++) y[i] = y[i] * 5 + 2;",
        "for (int i = 0; i < 12; i++) x[i * w] += i;",
        "while (v-- > 0) x[v] ^= w;",
        "do { x[v] += w; } while (++v < 64);",
    ],
    "branches": [
        "{ x[w] = v * w; x[1] /= w; } else { y[v] = y[w] / 3; }",
        '{ printf("a"); } else { x[v] = w / v; }',
    ],
    # The optimiser warns of each. Five take as many lines as one warning of the front end.
    "atomics": ["__iAtomicAdd(&local, 1); " * count for count in (1, 5, 5, 6, 9)],
    "space": ["D", "__constant__", "static D", "D __managed__", "static __constant__"],
    "type": ["«int¦unsigned¦short¦long¦char»", "«float¦double¦int»", "«char¦unsigned char¦bool»"],
    # What moves the front end's counters and positions, and reaches no kernel.
    "noise": [
        "inline int h(int a) { ‹¦int b = a; a += b;¦for (int i = 0; i < 3; i++) a++;› return a; }",
        "‹¦struct { int a; } h;¦enum { H };¦const int &h = 3;¦auto h = [] { return 1; };›",
        '‹¦inline D int h() { return 1; }¦inline D void h() { printf("h"); }›',
        "‹¦\n¦\n\n\n¦  ¦\n#line 700\n›",
    ],
}

UNREACHABLE = r"""
- => if ($bad) $never $use
- => if ($bad) $never if ($bad) $never $use
- => if (!($bad)) { $use } else $never
- => ($bad) ? __builtin_unreachable() : (void)0; $use
- => (void)(($bad) && (__builtin_unreachable(), true)); $use
- => while ($bad) $never $use
- => if ($bad) goto out; $use return; out: $never
- => bool bad = $bad; if (bad) $never $use
- => if (w > 3) { if ($bad) $never } $use
- => $use if ($bad) $never
- => auto check = [=] { if ($bad) $never }; check(); $use
- => if (v < 0 || v > «1¦3¦4¦8») $never for (int i = 0; i < v; i++) x[i] += w;
- => if ((size_t)x & «3¦7¦15») $never for (int i = 0; i < 4; i++) x[i] = v;
- => if (x «==¦!=» «nullptr¦(int *)y») $never y[0] = x ? 1 : 2; y[1] = x == (int *)y;
- => float f = *y; if (f != $float) $never y[1] = f; y[2] = 1 / f;
- => double d = *(double *)y; if (d != $double) $never *(double *)x = d;
- => switch (v) { case 0: *x = 4; break; case «1¦2¦5»: *y = 1; break; case 3: x[w] = 2; break;
  default: «__builtin_unreachable()¦break¦__trap()¦return»; } x[9] = v;
- => switch (v) { case «0¦1¦2¦9»: $never default: break; } x[0] = v == 1; x[1] = !v; x[2] = v == 2;
- D inline void promise(bool c) { if («!¦»c) $never } => promise($bad); $use
- template <int N> D void below(unsigned v) { if (v >= N) $never } => below<$small>(v); $use
- [[noreturn]] D inline void die() { «__builtin_unreachable();¦__trap(); for (;;);¦for (;;);» }
  => if ($bad) die(); $use
- «¦[[noreturn]]¦__attribute__((noreturn))» D __noinline__ void die() { for (;;) __trap(); }
  => if ($bad) die(); $use
- {-rdc=true} «¦[[noreturn]]¦__attribute__((cold))» extern D void die(); => if ($bad) die(); $use
- {warns} D int f(int *x, int v, int w) { if (!($bad)) return v; } => v = f(x, v, w); $use
- {warns} D int f(int v) { switch (v) { case «0¦1¦4»: return 5; case 2: return $small; } }
  => *x = f(v); x[1] = v;
- enum E { A = «0¦1¦8», B = «5¦7¦64» }; => if (v < A || v > B) $never $use
- struct P { char a[«2¦4¦8¦64»]; }; => if ((unsigned)v >= sizeof(P)) $never $use
- struct «¦__attribute__((packed))» P { char a; «¦alignas(8)» int b; };
  => if (((P *)y)->b < 0) $never v = ((int *)y)[1]; $use
- _Pragma(«"pack(1)"¦"pack(2)"¦"pack(4)"») struct P { char a; int b; }; _Pragma("pack()")
  => if (((P *)y)->b < 0) $never v = ((int *)y)[1]; $use
- struct P { unsigned a : «2¦3¦8», b : «3¦4»; }; => if (v != ((P *)y)->b) $never $use
- typedef int I «¦__attribute__((aligned(1)))¦__attribute__((may_alias))»;
  => if (*(I *)y < 0) $never v = *(int *)y; $use
- «const¦constexpr¦» D int limits[] = {«0¦-4¦8», 8}; => if (v < limits[0]) $never $use
- «¦__noinline__¦__forceinline__¦__attribute__((const)) __noinline__» D bool bad(int *x, int v,
  int w) { return $bad; } => if (bad(x, v, w)) $never $use
- {-rdc=true} «¦__attribute__((const))¦__attribute__((pure))» extern D int f(int);
  => if (f(w) < 0) $never v = f(w); $use
- => if (v != $string[«0¦1»]) $never $use
- => if (v != L"«\x100¦\x200¦\x101»"[0] + U"«a¦\x10061»"[0]) $never $use
- => if (((__int128)v << 64) != (__int128)$small << 64) $never $use
- => int t; asm «¦volatile»("mov.u32 %0, %%«laneid¦smid»;" : "=r"(t)); if (v != t) $never $use
- struct G { int v; D ~G() { if (v < «0¦-3¦8») $never } }; => { G g{v}; } $use
"""

# The IR can drop what only a condition of unreachable code uses. These put there what a listing in
# C could leave out as well.
DROPPED = r"""
- => float f = $nan; if (v != *(int *)&f) $never $use
- => union { float f; int i; } u = {$float}; if (v != u.i) $never $use
- => double d = $double; if (*(long *)y != *(long *)&d) $never *(long *)x = *(long *)y;
- => if (*(double *)y != (double)«0.1L¦0.10000000000000002L¦-0.1L») $never
  *(double *)x = *(double *)y;
- => if (v != $string[«2¦1»]) $never $use
- => «¦alignas(8)¦alignas(16)¦alignas(64)» int a[4]; if (v != ((size_t)a & 63)) $never $use
- => if (v != ((size_t)__builtin_assume_aligned(y, «4¦16¦64») & 63)) $never $use
- typedef int I «¦__attribute__((aligned(1)))¦__attribute__((aligned(16)))»;
  struct P { char a; I b; }; => if (v != (char *)&((P *)y)->b - (char *)y) $never $use
- _Pragma(«"pack(1)"¦"pack(2)"¦"pack(4)"¦"pack(8)"») struct P { char a; long b; }; _Pragma("pack()")
  => if (v != (char *)((P *)y + 1) - (char *)y) $never $use
- struct «¦alignas(8)¦alignas(16)¦__attribute__((packed))» P { int a; char b; };
  => if (v != ((P *)y)[1].a) $never $use
- enum «¦__attribute__((packed))» E «¦: short¦: unsigned» { A, B = «1¦200» };
  => if (v != ((E *)y)[1]) $never $use
- typedef short S «¦__attribute__((may_alias))»; => *(S *)y = 1; *x = 2;
  if (v != *(S *)y) $never $use
- => int *«¦__restrict__» p = (int *)y; *p = 1; x[9] = 2; if (v != *p) $never $use
- => int t; asm("mov.u32 %0, %1;" : "=«¦&»r"(t) : "«r¦n»"($small) «¦: "memory"»);
  if (v != t) $never $use
- => int n = w; «¦_Pragma("unroll 1")¦_Pragma("unroll 2")¦_Pragma("unroll")»
  for (int i = 0; i < 6; i++) n = n * n + 1; if (v != n) $never $use
- {-std=c++20} => int n = 1; if (w) «¦[[likely]]¦[[unlikely]]» n = w * w * w / 7; else n = v / 9;
  if (v != n) $never $use
- {-std=c++20} => if ($bad) «¦[[likely]]¦[[unlikely]]» $never $use
- struct P { int a, b, c; }; => int P::*m = &P::«a¦b¦c»; if (v != ((P *)y)->*m) $never $use
- D int a, b; => if (x != &«a¦b») $never *x = a + b;
- => if (v != «(int)threadIdx.x¦(int)threadIdx.y¦(int)blockIdx.x¦__mul24(w, 3)») $never $use
"""

HINT = r"""
- => __builtin_assume(!($bad)); $use
- => __assume(!($bad)); $use
- => bool good = !($bad); «__builtin_assume¦__assume»(good); $use
- => if (w) __builtin_assume(!($bad)); $use
- {12.9 -std=c++20 warns} => [[assume(!($bad))]]; $use
- => if (__builtin_expect(v > w, «0¦1»)) $branches
- => if («__builtin_expect(v, 0)¦__builtin_expect(v, 1)¦v») $branches
- => switch (__builtin_expect(v, «0¦1¦2¦7»)) { case 0: *x = w / 3; break; case 1: *y /= 3; break;
  case 2: printf("two"); break; case 7: x[w] = 1; }
- => for (int i = 0; __builtin_expect(i < v, «0¦1»); i++) x[i] /= w;
- {-std=c++20} => if ($bad) «¦[[likely]]¦[[unlikely]]» $branches
- {-std=c++20} => switch (v) { «¦[[likely]]¦[[unlikely]]» case 0: *x = w / 3; break;
  case 1: *y /= 3; break; «¦[[likely]]¦[[unlikely]]» default: printf("other"); }
- => int *p = (int *)__builtin_assume_aligned(x, «4¦8¦16»); p[0] = v; p[1] = w; p[2] = p[3] = 1;
- => int *p = (int *)__builtin_assume_aligned(x, 16, «0¦4¦8»); p[0] = p[1] = p[2] = p[3] = v;
- => __builtin_assume(((size_t)x & «3¦7¦15») == 0); x[0] = x[1] = x[2] = x[3] = (size_t)x & 12;
- BUILTIN unsigned __nv_isGlobal_impl(const void *), __nv_isShared_impl(const void *),
  __nv_isLocal_impl(const void *); => int *p = *(int **)x;
  __builtin_assume(«__nv_isGlobal_impl¦__nv_isShared_impl¦__nv_isLocal_impl»(p)); *p = v;
- => __builtin_assume(threadIdx.x < «1¦8¦32¦1024»); v = threadIdx.x; $use
- => if ($bad) «__trap()¦__builtin_unreachable()¦return¦asm volatile("exit;")»; $use
- enum «E¦E : int¦E : unsigned char¦class E» { A, B, C = «3¦7¦200» }; => v = (int)*(E *)y; $use
- => v = *(«bool¦unsigned char¦signed char» *)y; $use
- => «¦if (v > 9) for (;;);¦while (v > 9);¦while (v & 1) v += 2;» $use
- => int t«¦ = 0¦ = 1»; if ($bad) t = w; *x = t;
"""

CONSTANT = r"""
- => *y = $float; y[1] = y[2] «+¦*¦-¦/» $float;
- => *(double *)y = $double; *(double *)x «+=¦*=¦/=» $double;
- => *x = $int; x[1] = v «+¦*¦^¦&» $int;
- => *(long *)x = «0x100000000¦0x100000001¦0x200000000¦-0x100000000»;
- => *(__int128 *)x = (__int128)$small << «63¦64¦65¦100»;
- => printf("%d %s", v, $string);
- => printf("«%d¦%u¦%5d¦%d\n»" "%f", $int, $double);
- => assert(v > $small && "«one¦two¦one »");
- => «¦
¦

»assert(v«>¦ > ¦  >»w);
- template <class T> D void check(T v) { assert(v); } => check<$type>(v);
- => *x = $string[v];
- => *x = «u¦U¦L»"«a¦b¦\x100¦\x101»c"[v];
- => const float table[] = {$float, $float, 3}; *y = table[v];
- => char text[«60¦64»] = $string; text[w] = 1; *x = text[v];
- struct P { char a; float b; double c; }; => *(P *)x = P{$small, $float, $double};
- union U { float f; int i; }; => U u = {$float}; *x = u.i;
- {-std=c++20} => constexpr float f = __builtin_bit_cast(float, «0x7fc00000¦0x7fc00001¦0x7f800001»);
  *y = f;
- constexpr int f(int n) { return n ? n * f(n - 1) : $small; } constexpr int c = f(5); => *x = c;
- struct P { int a, b, c; }; D __noinline__ int f(P *p, int P::*m) { return p->*m; }
  => *x = f((P *)y, &P::«a¦b¦c»);
- => int a = v;«¦ ¦
»int b[4] = {w,«¦
»$small}; *x = b[a];
- => *x = __COUNTER__ «¦+ __COUNTER__»; «¦
»x[1] = __LINE__;
"""

ATTRIBUTE = r"""
- «¦__noinline__¦__forceinline__¦static __noinline__¦__attribute__((noinline))» D int f(int *x)
  { return *x / $small; } => *x = f(x) + f(x + v);
- {12.4} «¦__inline_hint__¦__noinline__» D void f(float *y, int *x, int v, int w) { $loop $loop }
  => f(y, x, v, w); f(y, x, w, v);
- K k(int *«¦__restrict__» x, «const¦» int *«¦__restrict__» y) { *x = *y; x[1] = *y; }
- D «¦__noinline__» void f(int *«¦__restrict__» a, int *«¦__restrict__» b) { *a = *b; a[1] = *b; }
  => f(x + v, x + w);
- => int *«¦__restrict__» a = x + v, *«¦__restrict__» b = x + w; *a = *b; a[1] = *b + $small;
- struct P { int *«¦__restrict__» a; const int *«¦__restrict__» b; };
  K k(P p) { *p.a = *p.b; p.a[$small] = *p.b; }
- struct «¦alignas(8)¦alignas(16)¦__align__(32)» P { int a, b, c, d; }; => *(P *)x = *(P *)y;
- struct «¦__attribute__((packed))» P { char a; int b «¦__attribute__((aligned(8)))»; };
  => ((P *)x)->b = v;
- typedef long L «¦__attribute__((aligned(4)))¦__attribute__((aligned(16)))»;
  => ((L *)x)[0] = v; ((L *)x)[1] = w;
- typedef «short¦float» T «¦__attribute__((may_alias))»; => *x = 1; *(T *)y = 2; x[1] = *x;
- struct «¦__attribute__((may_alias))» P { $type a; }; => *x = 1; ((P *)y)->a = 1; x[1] = *x;
- => «¦alignas(8)¦alignas(64)¦volatile» int a[8] = {}; a[v] = w; *x = a[w];
- struct P { int a[9]; }; __noinline__ D int f(const P *p, int i) { return p->a[i]; }
  K k(«¦__grid_constant__» const P p, int *x) { *x = f(&p, *x) + $small; }
- {-rdc=true} «¦__attribute__((pure))¦__attribute__((const))¦__attribute__((nothrow))»
  extern D int f(int); => *x = f(v); x[1] = f(v); f(w);
- {12.4 -rdc=true} «¦__nv_pure__¦__attribute__((const))» extern D int f(int); => *x = f(v) + f(v);
- «¦__attribute__((pure))¦__attribute__((const))» __noinline__ D int f(int *p) { return *p; }
  => x[1] = f(x + v); x[2] = f(x + v);
- {-rdc=true} «¦__attribute__((weak))¦inline¦static¦__attribute__((used)) static» D int f(int v)
  { return v + $small; } => *x = f(v);
- {-rdc=true warns} «¦__attribute__((malloc))¦__attribute__((returns_nonnull))¦
  __attribute__((assume_aligned(16)))» extern D int *f();
  => *x = 1; int *p = f(); if (p) p[0] = p[1] = p[2] = p[3] = $small; *y = *x;
- «¦__attribute__((nonnull))» __noinline__ D int f(int *p) { return p ? *p : $small; }
  => *x = f(*(int **)y);
- {warns} «¦__attribute__((cold))¦__attribute__((hot))¦__attribute__((flatten))¦__noinline__»
  D void f(int *x, int v) { x[v] /= $small; } => if (v > w) f(x, v); else *y /= 3;
- «¦__attribute__((used))» static D int f(int v) { return v + $small; } => *x = $small;
- struct P { int a; «¦D P(const P &p) : a(p.a) {} P() = default;¦D ~P() {}» };
  __noinline__ D int f(P p) { return p.a + $small; } => *x = f(*(P *)y);
- {-std=c++20} struct E {}; struct P { «¦[[no_unique_address]]» E e; $type a; };
  => ((P *)x)->a = v;
"""

LAUNCH = r"""
- __launch_bounds__(«32¦64¦256¦1024») K k(int *x) { *x = threadIdx.x / 64; }
- __launch_bounds__(«64¦128»«¦, 1¦, 2¦, 4») K k(int *x) { *x = 0; }
- {sm_90} __launch_bounds__(64, «1¦2», «1¦2¦4¦8») K k(int *x) { *x = 0; }
- {sm_90} __cluster_dims__(«1¦2», «1¦2», «1¦2») K k(int *x) { *x = 0; }
- {12.4} «¦__maxnreg__(32)¦__maxnreg__(40)¦__launch_bounds__(32)» K k(int *x) { *x = 0; }
- {13.0 sm_90} __block_size__((«32¦64», «1¦2», 1)) K k(int *x) { *x = 0; }
- {13.0 -rdc=true} «¦__local_maxnreg__(32)¦__local_maxnreg__(48)» D int f(int v) { return v; }
- template <int N> __launch_bounds__(N * «1¦2», «1¦2») K k(int *x) { *x = 0; }
  void go(int *x) { k<«32¦64¦96»><<<‹1¦2›, 32>>>(x); }
- constexpr int threads = «32¦64¦128»; __launch_bounds__(threads) K k(int *x); K k(int *x) { ++*x; }
- struct P { $type a; char b[$small]; }; K k(char c, P p, int *x) { *x = p.b[0] + c; }
- «¦static¦extern "C++"» K «k¦kernel»($type v, int *x) { *x = v; }
"""

PRAGMA = r"""
- => _Pragma(«"unroll 1"¦"unroll 2"¦"unroll 3"¦"unroll"¦"unroll 8"») $loop
- constexpr int u = «1¦2¦3¦6»; =>
  #pragma unroll u
  $loop
- template <int N> D void f(int *x, float *y, int v, int w) {
  #pragma unroll (N + «0¦1»)
  $loop } => f<«1¦2¦4»>(x, y, v, w);
- => «¦_Pragma("unroll 1")¦_Pragma("unroll 2")» for (int j = 0; j < 4; j++) {
  «¦_Pragma("unroll 1")¦_Pragma("unroll 2")» for (int i = 0; i < 4; i++) x[i * v + j * w]++; }
- => int a[6] = {v, w, 3}; «¦_Pragma("unroll 1")¦_Pragma("unroll 2")» for (int i : a) x[i]++;
- => _Pragma(«"unroll 1"¦"unroll 2"¦"unroll 4"») for (;;) { if (x[v++] == w) break; y[v] = 1; }
- => _Pragma(«"unroll 1"¦"unroll 2"¦"unroll 4"») for (int i = 0;; i++) { x[i] = w;
  if (i == v) return; if (i > «7¦8¦99») $never }
- => int n = 0; _Pragma(«"unroll 1"¦"unroll"¦"unroll 2"») for (int i = 0; i < 40; i++) n += i & 1;
  if (v != n) $never $use
- #pragma pack(push, «1¦2¦4¦8»)
  struct P { char a; long b; };
  #pragma pack(pop)
  => ((P *)x)->b = v;
- {13.0 sm_80 -rdc=true} extern D int f(int); => int (*p)(int) = *(int (**)(int))y;
  #pragma nv_abi preserve_n_data(«8¦16¦24») «¦preserve_n_control(2)¦preserve_n_control(4)»
  *x = p(v);
- {13.0 sm_80 -rdc=true}
  #pragma nv_abi preserve_n_data(«8¦16¦24»)
  D __noinline__ int f(int v) { return v + 1; } => *x = f(v);
- {-rdc=true} _Pragma(«"GCC visibility push(hidden)"¦"GCC visibility push(default)"»)
  D int a = $small; K k(int *x) { *x = a; } _Pragma("GCC visibility pop")
- {warns} => «¦_Pragma("nounroll")¦_Pragma("GCC unroll 2")¦_Pragma("GCC ivdep")¦_Pragma("unroll 0")»
  $loop
"""

BUILTIN = r"""
- => *y = «__fadd_rn¦__fadd_rz¦__fmul_rn»(y[1], $float) * y[2] + y[3];
- => *y = «sqrtf¦expf¦1 / sqrtf»(y[«1¦2»]);
- => *y = «sinf¦sqrtf¦expf»(«0.5f¦0.50000006f¦0.25f»);
- => *x = «__mulhi¦__mul24»(v, $int);
- => x[1] = «__iAtomicAdd¦__iAtomicMax»(x, $small);
- => *x = v; «¦__syncthreads();¦__threadfence();¦__trap();» x[1] = x[w];
- => *x = «threadIdx¦blockIdx».«x¦y¦z»;
- => __builtin_«memcpy(x, y¦memset(x, 0¦memset(x, 1», «4¦8¦12¦200¦v»);
- {12.9} => __nv_atomic_fetch_«add¦and¦or»(x, v, «0¦2¦3¦5», «2¦3¦4»);
- => *x = «__alignof__¦sizeof»($type[3]) + __is_same($type, int);
- => *x = __builtin_FUNCTION()[v] + «__func__¦__PRETTY_FUNCTION__¦__FILE__»[w] + $small;
- D int at(int line = __builtin_LINE()) { return line; } => «¦
¦

»*x = at() + $small;
- =>
  #ifdef __CUDA_ARCH__
  «¦;¦(void)v;» *x =«¦ ¦  »__builtin_COLUMN();
  #endif
- {-std=c++20} D constexpr int f() { return __builtin_is_constant_evaluated() ? $small : 50; }
  => «const¦constexpr¦» int c = f(); *x = c;
- => char *p = (char *)__builtin_alloca(«v¦16¦32¦w»); p[w] = 1; *x = p[v];
"""

ASSEMBLY = r"""
- => asm("«add¦sub¦min¦max».s32 %0, %1, «1¦2¦%1»;" : "=r"(*x) : "r"(«v¦w»));
- => asm volatile("«¦ ¦\t¦\n¦\n\n»membar.«gl¦cta»;«¦ // a¦ // b¦ /* __T1 */¦ /* __T2 */»");
- {warns} => int c; asm «¦volatile»("mov.u32 %0, %%«clock¦smid»;" : "=r"(c)); «¦*x = c;»
- => int a, b; asm «¦volatile»("mov.u32 %0, %%clock;" : "=r"(a));
  asm «¦volatile»("mov.u32 %0, %%clock;" : "=r"(b)); *x = b - a;
- => *x = v; asm volatile("// $small" ::«¦: "memory"»); x[1] = *x; *x = w;
- => asm("add.s32 %0, %1, 1;" : "«=¦+»r"(v) : "«r¦n»"($small)); *x = v;
- => asm("mov.b32 %0, %1;" : "=f"(*y) : "f"($float));
- => asm("ld.«global¦global.nc¦volatile».u32 %0, [%1];" : "=r"(v) : "l"(x + $small)); *x = v;
- => for (int i = 0; i < v; i++) { «¦asm volatile(".pragma \"nounroll\";");¦asm("");» x[i] += w; }
- => asm volatile(".pragma \"«nounroll¦used_bytes_mask 0xf¦used_bytes_mask 0xff»\";"); *x = x[v];
- => asm volatile("{ .reg .pred «p¦p, q»; setp.«eq¦ne¦lt».s32 p, %0, 0; @p trap; }" :: "r"(v));
- template <int N> D void f() { asm volatile("bar.sync %0;" :: "n"(N)); } => f<«0¦1¦2¦15»>();
- {12.9} constexpr D char mode[] = "«.rn¦.rz¦.rm»";
  => asm("add%1.f32 %0, %0, %0;" : "+f"(*y) : "C"(mode));
- => if ($bad) { asm «¦volatile»("// $small"); $never } $use
"""

TEMPLATE = r"""
- template <class T, int N> K k(T *x) { *x = N; } void go() { k<$type, $small><<<1, ‹1¦2›>>>(0); }
- template <int N> K k(int *x) { *x = N; } template K k<$small>(int *); «¦template K k<0>(int *);»
- template <int N> D int f(int v) { return v * f<N - 1>(v) + N; }
  template <> D int f<0>(int) { return $small; } => *x = f<«1¦2¦5»>(v);
- template <class T> D int f(T) { return 1; } «¦D int f(int) { return 2; }» => *x = f(«v¦1L¦*y»);
- template <int... N> D int f(int v) { return ((v * N) «+¦^¦|» ...); } => *x = f<$small«¦, 5»>(v);
- template <class T> D int f(T v) { if constexpr (sizeof(T) «>¦<¦==» 2) return v; else return 9; }
  => *x = f<$type>(v);
- template <class T> constexpr int c = sizeof(T) + $small; => *x = c<$type>;
- template <class T> D T a = $small; => *x = a<«int¦long¦char»>++;
- {-std=c++20} template <float F> K k(float *y) { *y = F; }
  void go() { k<«1.0f¦0.0f¦-0.0f¦0x1.000002p0f»><<<1, 1>>>(0); }
- {-std=c++20} template <class T> requires (sizeof(T) > «1¦4») D int f(T) { return $small; }
  template <class T> D int f(T) { return 0; } => *x = f(«v¦1L¦'a'»);
- {-rdc=true} template <class T> D T f(T v) { return v + $small; }
  «¦extern template D int f(int);¦template D int f(int);¦template D long f(long);» => *x = f(v);
- $noise namespace { struct T { int a = $small; }; } template <class F> K k(F f, int *x)
  { *x = f.a + F().a; } void go() { k<<<1, 1>>>(T(), 0); }
"""

LAMBDA = r"""
- => auto f = [«=¦&»](int a) { return a * v + $small; }; «¦v++;» *x = f(w);
- => auto f = [v]() mutable { return v«++¦--¦ += 2»; }; *x = f(); «¦x[1] = f();»
- $noise D __noinline__ int call(int (*f)(int), int v) { return f(v); }
  => «¦(void)[] {};» *x = call([](int a) { return a + $small; }, v);
  x[1] = call([](int) { return 1; }, w);
- => auto f = [](auto a) «¦__attribute__((noinline))» { return a / 3; }; *y = f(($type)v);
- {--extended-lambda} template <class F> K k(F f, int *x) { *x = f(); }
  void go(int *x, int v) { «¦(void)[] D {};» k<<<‹1¦2›, 1>>>([=] D { return v + $small; }, x); }
- {--extended-lambda} template <class F> K k(F f, int *x) { *x = f(); } void go(int a, long b) {
  ‹¦(void)[] {};¦a++;› k<<<1, 1>>>([«=¦a, b¦b, a»] «¦__host__» D { return a «-¦+» b; }, 0); }
- {--extended-lambda} template <class F> K k(F f, int *x) { *x = f(1); } template <class T>
  void go(T v) { k<<<1, 1>>>([v] D (int a) «¦-> int» { return a + v; }, 0); }
  void run() { go<$type>(1); }
- {--extended-lambda} template <class F> K k(F f, int *x) { *x = f(); } $noise
  struct S { int a, b; void go() { k<<<1, 1>>>([«this¦*this»] D { return «a¦b»; }, 0); } };
  void go() { S().go(); }
"""

VARIABLE = r"""
- $space int a = $int; => *x = a;
- $space float a[«3¦4»] = {$float, $float}; => *y = a[v];
- $space double a = $double; => *y = a;
- $space char a[] = $string; => *x = a[v];
- «D¦__constant__¦D __managed__¦static D¦D const¦D volatile¦inline D const» int a = 3; => *x = a;
- D int unused«¦ = 0¦ = 1¦[2]»; __constant__ «¦alignas(16)» $type also_unused = 1;
- $noise namespace «¦inner» { D int a = $small; K k(int *x) { *x = a++; } }
- $noise static D int a«¦ = 4¦ = 5»; «¦int *address() { return &a; }» => *x = $small;
- $noise => static «¦__shared__¦D» int a[$small] «¦__attribute__((aligned(16)))»;
  *x = a[v]++;
- $noise => __shared__ «¦__align__(16)¦volatile» $type a[$small]; a[v] = w; __syncthreads();
  *x = a[w];
- => extern __shared__ «¦__align__(16)¦__align__(128)» int dynamic[]; *x = dynamic[$small];
- $noise => { __shared__ int a[$small]; a[v] = 1; *x = a[w]; }
  { «¦static» __shared__ int a[$small]; a[w] = 2; x[1] = a[v]; }
- $noise D int next() { static int count = $small; return count++; } => *x = next();
- struct T { int a[4]; }; constexpr T make() { T t{}; for (int i = 0; i < 4; i++) t.a[i] = i *
  $small; return t; } «D¦__constant__¦static D» constexpr T table = make(); => *x = table.a[v];
- $noise => «const¦constexpr¦static const¦static constexpr» int a[] = {1, $small, 9}; *x = a[v];
- D int a[4], b[4]; «D¦__constant__» int *p = «a¦b¦a + 1¦&b[3]¦nullptr»; => *x = *p;
- $noise D const char *names[] = {$string, "z"}; => *x = names[v][w];
- $noise D const int &r = $small; => *x = r; *(const int **)y = &r;
- D int f(int v) { return v + $small; } D int g(int v) { return -v; }
  D int (*table[])(int) = {«f, g¦g, f¦f, f¦f, nullptr»}; => *x = table[v](w);
- $noise struct B { «¦virtual D int g() { return 0; }» virtual D int f() { return $small; } };
  struct C «¦final» : «¦virtual» B { D int f() override { return 7; } };
  => B b; C c; B *volatile p = v ? &b : &c; *x = p->f();
- struct P { char a; int b : «3¦5», c : 9; long d; }; $space P p = {1, «1¦2¦-1», $small, 0};
  => *x = p.c;
- union U { char a; int b; }; $space U u = {«1¦2¦-1»}; => *x = u.b;
- struct P { int a; D constexpr P(int a = 0) : a(a * $small) {} }; D P p(«1¦2»); => *x = p.a;
- $noise D struct { int a; } u = {$small}; enum { A } D e; template <class T> D __noinline__
  int f(T *t) { return *(int *)t; } => *x = f(&u) + f(&e);
- {-rdc=true} «extern¦¦static¦__attribute__((weak))» «D¦__constant__» int a; => *x = a;
"""

# The first choices of the slots of these two kinds add no message.
WARNING = r"""
- => «¦int unused;¦int other;¦int set; set = 1;¦v == 1;¦v;» *x = 1;
- «¦_Pragma("nv_diag_suppress 177")¦_Pragma("nv_diag_error 177")¦_Pragma("nv_diag_remark 177")»
  K k() { «¦int unused;¦int a, b;» } _Pragma("nv_diag_default 177")
- «¦[[deprecated]]¦[[deprecated("a")]]¦[[deprecated("b")]]¦[[nodiscard]]» D int f() { return 1; }
  => ‹¦  ¦
›f();
- => *x = (unsigned)v «> 1¦>= 0¦< 0»; x[1] = v «<< 1¦<< 40¦/ 0»; char c = «1¦300¦301»; x[2] = c;
- => printf("«%d¦%s¦%f¦%d %d»", v);
- => int t«= 0¦»; *x = t; «¦return; x[1] = 2;»
- inline D int unused(int v) { «return v;¦¦int a; return v;¦if (v) return 1;» } => *x = 1;
- «¦static D void unused() {}¦static void unused() {}¦static int unused;» => *x = 1;
- #ifdef __CUDA_ARCH__
  inline void device_pass() { «¦int unused;¦int a, b;¦1 == 2;» }
  #else
  inline void host_pass() { «¦int unused;¦1 == 2;» }
  #endif
  => *x = 1;
- «¦#warning one¦#warning two¦#pragma message("one")¦#pragma message("two")»
  => *x = 1;
- int host() { return 1; } «¦_Pragma("nv_exec_check_disable")¦_Pragma("hd_warning_disable")»
  template <class T> __host__ D int f(T v) { return «v¦v + (v ? 0 : sizeof host())¦T::g()»; }
  struct S { static int g() { return 1; } __host__ D operator int() const { return 1; } };
  => *x = f(S());
- => int local = v; ‹¦
›«¦__iAtomicAdd(&local, 1);¦__iAtomicAdd(&local, 1); __iAtomicMax(&local, w);» *x = local;
- {warns} inline void host() { «¦int unused;¦int other;¦int a, b;» }
  => int local = v; $atomics *x = local;
- __constant__ int c[4]; => ‹¦
›«¦__iAtomicAdd(c + v, 1);¦*(int *)(c + v) = 1;» *x = c[w];
- => _Pragma(«"unroll 2"¦"unroll -1"¦"unroll 0"¦"unroll v"¦"unroll 1.5"») $loop
  «¦_Pragma("unroll")» *x = 1;
- {ptxas} __launch_bounds__(«64¦1024», «1¦40¦64») K k(int *x) { *x = 0; }
- {ptxas -Xptxas=-warn-lmem-usage} => int a[«1¦40¦50»] = {}; a[«0¦v»] = w; *x = a[«0¦w»];
- {ptxas -Xptxas=-warn-double-usage} => *y *= «0.1f¦0.1¦0.2»; «¦
¦*x = 1;»
- {ptxas} D __noinline__ int f(int *x, int v) { return v < 2 ? v : «x[v]¦f(x, v - 1) * f(x, *x)»; }
  => *x = f(x, v);
- {ptxas} => asm volatile("«¦.pragma \"one\";¦.pragma \"two\";»"); «¦*x = 1;»
"""

ERROR = r"""
- => *x = «v¦missing¦y¦v +¦"a"»;
- static_assert(sizeof(int) == «4¦8¦2», "«one¦two»"); => *x = 1;
- #ifdef __CUDA_ARCH__
  static_assert(«true¦false¦__CUDA_ARCH__ < 0», ""); inline void f() { «¦missing();¦int unused;» }
  #endif
  => *x = 1;
- «D¦¦__host__» int f() { return 1; } => *x = f();
- D int f()«{ return 1; }¦;»
  => *x = f();
- «¦#error one¦#error two¦#include "missing.h"»
  => *x = 1;
- => asm("«mov.u32 %0, 1;¦mov.u32 %0, %1;¦mov.u32 %0, %z0;»" : "=«r¦l¦q¦rr»"(*x));
- => ‹¦
›asm volatile("bar.sync %0;" :: "n"(«1¦v¦2¦w»));
- {ptxas} => asm volatile("«membar.gl¦nonsense¦membar.xx¦mov.u32 %%none, 1»;"); «¦*x = 1;»
- {ptxas} => __shared__ int a[«4¦40000¦50000»]; a[v] = 1; *x = a[w];
- {ptxas} __constant__ char a[«4¦70000¦80000»] = {1}; => *x = a[v];
- struct P { char a[«4¦40000¦50000»]; }; K k(P p, int *x) { *x = p.a[0]; }
- D int f(); D int a = «1¦f()¦2»; struct P { D P() {«¦a++;» } }; D P p;
- inline D void unused() { «¦asm("%9");¦throw 1;¦int a[-1];» } => *x = 1;
- «¦void f() __attribute__((error("no"))); void g() { f(); }¦asm("nonsense");» => *x = 1;
"""

HOST = r"""
- int host(int a) { return a ‹+¦-¦*› ‹1¦2¦3¦4›; }
- $noise
- const char *text() { return "‹a¦b¦c¦__T1›"; } double number = ‹1¦2¦-0.0›;
- ‹¦int added() { return 1; }¦int added;¦struct Added { virtual ~Added(); }; Added::~Added() {}›
- template <class T> T twice(T a) { return a + a; } int host() { return twice<‹int¦long¦char›>(1); }
- int host(int a) { ‹¦a += [=] { return a; }();¦static int b = a; a += b;¦
  for (int i = 0; i < 3; i++)
    a += i;› return a; }
- struct R { R(); ~R(); int a; }; int host() { return ‹1¦R().a¦R().a + R().a¦(R().a ? R().a : 2)›; }
- inline D int unused(int v) { return v + ‹1¦2¦3¦v * v›; }
- template <class T> D T unused(T v) { ‹¦v++;¦__syncthreads();¦if (v) __trap();› return v; }
- ‹¦typedef int Unused;¦struct Unused { int a; };¦enum Unused { A };¦constexpr int unused = 1;›
- K launched(int *) {} void go(int *x) { launched<<<‹1¦2¦3›, ‹32¦64›‹¦, 16›>>>(x‹¦ + 1›); }
- inline __host__ D int both() {
  #ifndef __CUDA_ARCH__
  ‹¦printf("host");¦printf("other");›
  #endif
  return ‹1¦2¦3›; }
- ‹/* one */¦/* two */¦/* two
  lines */› int host = ‹1¦2¦3›;
"""

FRAGMENTS = {
    "unreachable": UNREACHABLE,
    "dropped": DROPPED,
    "hint": HINT,
    "constant": CONSTANT,
    "attribute": ATTRIBUTE,
    "launch": LAUNCH,
    "pragma": PRAGMA,
    "builtin": BUILTIN,
    "assembly": ASSEMBLY,
    "template": TEMPLATE,
    "lambda": LAMBDA,
    "variable": VARIABLE,
    "warning": WARNING,
    "error": ERROR,
    "host": HOST,
}
