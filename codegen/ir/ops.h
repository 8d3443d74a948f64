// Every operation of the IR. This table feeds the builder, folder, verifier and printers.
#ifndef GS_CODEGEN_IR_OPS_H
#define GS_CODEGEN_IR_OPS_H

enum {
  GS_IS_LEAF = 1 << 0,    // lives in no region, and is the same everywhere in a sample
  GS_IS_PURE = 1 << 1,    // may be merged with its twin, or dropped
  GS_IS_GUARDED = 1 << 2, // pure, but only safe where it stands
  GS_IS_READ = 1 << 3,    // may be dropped, but not moved past a write
  GS_IS_FINAL = 1 << 4,   // ends its region
  GS_COMMUTES = 1 << 5,
  GS_GIVES_BOOL = 1 << 6,
  GS_TAKES_BOOL = 1 << 7,
  GS_TAKES_INT = 1 << 8,
  GS_TAKES_FLOAT = 1 << 9,

  GS_ON_BOOLS = GS_IS_PURE | GS_TAKES_BOOL,
  GS_ON_INTS = GS_IS_PURE | GS_TAKES_INT,
  GS_ON_FLOATS = GS_IS_PURE | GS_TAKES_FLOAT,
  GS_ON_NUMBERS = GS_ON_INTS | GS_ON_FLOATS,
  GS_COMPARES = GS_ON_NUMBERS | GS_GIVES_BOOL,
};

enum { GS_ANY_COUNT = -1 };

// The slot of a UNIFORM. In f32 it may be less 1 if it is above 1/2, or have fewer bits.
enum { GS_DRAW_WHOLE, GS_DRAW_SIGNED, GS_DRAW_COARSE };
enum { GS_COARSE_BITS = 23 };

// The slot of a SCORE.
enum { GS_SCORE_OF_DRAW, GS_SCORE_OF_MODEL };

// X(ID, name, operands, flags, C operator, its precedence, function for integers, for floats)
// A float function takes an `f` at its end in f32.
#define GS_IR_OPS(X)                                                                               \
  X(CONSTANT, constant, 0, GS_IS_LEAF, 0, 0, 0, 0)                                                 \
  X(ROW, row, 0, GS_IS_LEAF, 0, 0, 0, 0)                                                           \
  X(LANE, lane, 0, GS_IS_LEAF, 0, 0, 0, 0)                                                         \
  X(SEGMENT, segment, 0, GS_IS_LEAF, 0, 0, 0, 0)                                                   \
  X(SEGMENT_START, segment_start, 0, GS_IS_LEAF, 0, 0, 0, 0)                                       \
  X(SEGMENT_END, segment_end, 0, GS_IS_LEAF, 0, 0, 0, 0)                                           \
  X(TOTAL_ROWS, total_rows, 0, GS_IS_LEAF, 0, 0, 0, 0)                                             \
  X(PARAM, param, 0, GS_IS_LEAF, 0, 0, 0, 0)                                                       \
  X(ARGUMENT, argument, 0, GS_IS_LEAF, 0, 0, 0, 0)                                                 \
  X(FETCHED, fetched, 0, GS_IS_LEAF, 0, 0, 0, 0)                                                   \
  X(ADD, add, 2, GS_ON_NUMBERS | GS_COMMUTES, "+", 11, "gs_add", 0)                                \
  X(SUB, sub, 2, GS_ON_NUMBERS, "-", 11, "gs_sub", 0)                                              \
  X(MUL, mul, 2, GS_ON_NUMBERS | GS_COMMUTES, "*", 12, "gs_mul", 0)                                \
  X(FMA, fma, 3, GS_ON_FLOATS, 0, 0, 0, 0)                                                         \
  X(DIV, div, 2, GS_ON_FLOATS, "/", 12, 0, 0)                                                      \
  X(NEG, neg, 1, GS_ON_NUMBERS, "-", 13, "gs_neg", 0)                                              \
  X(FLOOR_DIV, floor_div, 2, GS_ON_INTS | GS_IS_GUARDED, "/", 12, "gs_floor_div", 0)               \
  X(MOD, mod, 2, GS_ON_NUMBERS | GS_IS_GUARDED, "%", 12, "gs_mod", "gs_float_mod")                 \
  X(REM, rem, 2, GS_ON_NUMBERS | GS_IS_GUARDED, "%", 12, "gs_rem", "fmod")                         \
  X(ABS, abs, 1, GS_ON_NUMBERS, 0, 0, "gs_abs", "fabs")                                            \
  X(BIT_AND, bit_and, 2, GS_ON_INTS | GS_COMMUTES, "&", 7, 0, 0)                                   \
  X(BIT_OR, bit_or, 2, GS_ON_INTS | GS_COMMUTES, "|", 7, 0, 0)                                     \
  X(BIT_XOR, bit_xor, 2, GS_ON_INTS | GS_COMMUTES, "^", 7, 0, 0)                                   \
  X(SHL, shl, 2, GS_ON_INTS, "<<", 7, "gs_shl", 0)                                                 \
  X(SHR, shr, 2, GS_ON_INTS, ">>", 7, "gs_shr", 0)                                                 \
  X(SAR, sar, 2, GS_ON_INTS, ">>", 7, 0, 0)                                                        \
  X(EQ, eq, 2, GS_COMPARES | GS_TAKES_BOOL | GS_COMMUTES, "==", 8, 0, 0)                           \
  X(LT, lt, 2, GS_COMPARES, "<", 8, 0, 0)                                                          \
  X(LE, le, 2, GS_COMPARES, "<=", 8, 0, 0)                                                         \
  X(AND, and, 2, GS_ON_BOOLS | GS_COMMUTES, "&&", 4, 0, 0)                                         \
  X(OR, or, 2, GS_ON_BOOLS | GS_COMMUTES, "||", 4, 0, 0)                                           \
  X(NOT, not, 1, GS_ON_BOOLS, "!", 13, 0, 0)                                                       \
  X(IS_FINITE, is_finite, 1, GS_ON_FLOATS | GS_GIVES_BOOL, 0, 0, 0, 0)                             \
  X(SELECT, select, 3, GS_IS_PURE, 0, 0, 0, 0)                                                     \
  X(TO_FLOAT, to_float, 1, GS_IS_PURE, 0, 0, 0, 0)                                                 \
  X(TO_INT, to_int, 1, GS_IS_PURE | GS_IS_GUARDED, 0, 0, 0, 0)                                     \
  GS_IR_MATH_1(GS_IR_UNARY_MATH, X)                                                                \
  GS_IR_MATH_2(GS_IR_BINARY_MATH, X)                                                               \
  X(LOOKUP, lookup, 1, GS_IS_PURE | GS_IS_GUARDED, 0, 0, 0, 0)                                     \
  X(LOAD, load, 1, GS_IS_READ, 0, 0, 0, 0)                                                         \
  X(STORE, store, 2, 0, 0, 0, 0, 0)                                                                \
  X(LOCAL_LOAD, local_load, 1, GS_IS_READ, 0, 0, 0, 0)                                             \
  X(LOCAL_STORE, local_store, 2, 0, 0, 0, 0, 0)                                                    \
  X(UNIFORM, uniform, 0, 0, 0, 0, 0, 0)                                                            \
  X(RANDOM_INTEGER, random_integer, 1, 0, 0, 0, 0, 0)                                              \
  X(REDUCE, reduce, GS_ANY_COUNT, 0, 0, 0, 0, 0)                                                   \
  X(CHECK, check, GS_ANY_COUNT, 0, 0, 0, 0, 0)                                                     \
  X(ASSUME, assume, 1, 0, 0, 0, 0, 0)                                                              \
  X(IF, if, 1, 0, 0, 0, 0, 0)                                                                      \
  X(BLOCK, block, 0, 0, 0, 0, 0, 0)                                                                \
  X(LOOP, loop, GS_ANY_COUNT, GS_IS_FINAL, 0, 0, 0, 0)                                             \
  X(JOINED, joined, 0, 0, 0, 0, 0, 0)                                                              \
  X(JUMP, jump, GS_ANY_COUNT, GS_IS_FINAL, 0, 0, 0, 0)                                             \
  X(FAIL, fail, GS_ANY_COUNT, GS_IS_FINAL, 0, 0, 0, 0)                                             \
  X(RETURN, return, GS_ANY_COUNT, GS_IS_FINAL, 0, 0, 0, 0)                                         \
  X(CLAIM, claim, GS_ANY_COUNT, 0, 0, 0, 0, 0)                                                     \
  X(BEGIN_LOG, begin_log, 1, 0, 0, 0, 0, 0)                                                        \
  X(PRINT, print, 2, 0, 0, 0, 0, 0)                                                                \
  X(TRAP_NAN, trap_nan, 3, 0, 0, 0, 0, 0)                                                          \
  X(REPORT_NAN, report_nan, 0, 0, 0, 0, 0, 0)                                                      \
  X(BARRIER, barrier, 1, GS_IS_PURE, 0, 0, 0, 0)                                                   \
  X(BEGIN_CALL, begin_call, 0, 0, 0, 0, 0, 0)                                                      \
  X(END_CALL, end_call, GS_ANY_COUNT, 0, 0, 0, 0, 0)                                               \
  X(CALL, call, GS_ANY_COUNT, 0, 0, 0, 0, 0)                                                       \
  X(DETACH, detach, 1, GS_IS_PURE, 0, 0, 0, 0)                                                     \
  X(WITH_SLOPE, with_slope, 3, GS_IS_PURE, 0, 0, 0, 0)                                             \
  X(SCORE, score_term, 1, 0, 0, 0, 0, 0)                                                           \
  X(DERIVATIVE, derivative, 1, GS_IS_PURE, 0, 0, 0, 0)                                             \
  X(HAS_DERIVATIVE, has_derivative, 1, GS_IS_PURE, 0, 0, 0, 0)

// M(X, ID, name, C function)
#define GS_IR_MATH_1(M, X)                                                                         \
  M(X, FLOOR, floor, floor)                                                                        \
  M(X, CEIL, ceil, ceil)                                                                           \
  M(X, TRUNC, trunc, trunc)                                                                        \
  M(X, SQRT, sqrt, sqrt)                                                                           \
  M(X, CBRT, cbrt, cbrt)                                                                           \
  M(X, EXP, exp, exp)                                                                              \
  M(X, EXPM1, expm1, expm1)                                                                        \
  M(X, LOG, log, log)                                                                              \
  M(X, LOG2, log2, gs_log2)                                                                        \
  M(X, LOG10, log10, gs_log10)                                                                     \
  M(X, LOG1P, log1p, log1p)                                                                        \
  M(X, SIN, sin, sin)                                                                              \
  M(X, COS, cos, cos)                                                                              \
  M(X, SIN_PI, sin_pi, gs_sin_pi)                                                                  \
  M(X, COS_PI, cos_pi, gs_cos_pi)                                                                  \
  M(X, RSQRT, rsqrt, gs_rsqrt)                                                                     \
  M(X, TAN, tan, tan)                                                                              \
  M(X, ASIN, asin, asin)                                                                           \
  M(X, ACOS, acos, acos)                                                                           \
  M(X, ATAN, atan, atan)                                                                           \
  M(X, SINH, sinh, sinh)                                                                           \
  M(X, COSH, cosh, cosh)                                                                           \
  M(X, TANH, tanh, tanh)                                                                           \
  M(X, ASINH, asinh, asinh)                                                                        \
  M(X, ACOSH, acosh, acosh)                                                                        \
  M(X, ATANH, atanh, atanh)                                                                        \
  M(X, ERF, erf, erf)                                                                              \
  M(X, ERFC, erfc, erfc)                                                                           \
  M(X, GAMMA, gamma, tgamma)                                                                       \
  M(X, LGAMMA, lgamma, lgamma)                                                                     \
  M(X, DIGAMMA, digamma, gs_digamma)                                                               \
  M(X, NORMAL_QUANTILE, normal_quantile, gs_normal_quantile)
#define GS_IR_MATH_2(M, X)                                                                         \
  M(X, POW, pow, gs_pow)                                                                           \
  M(X, ATAN2, atan2, atan2)                                                                        \
  M(X, HYPOT, hypot, hypot)                                                                        \
  M(X, COPYSIGN, copysign, copysign)

enum { GS_SMOOTH, GS_STEEP };

// X(ID, whether a slope can be infinite, the partial derivative by each operand)
// `a` and `b` are the operands, `y` is the result, and nonzero(x) is x, or 1 in place of 0.
// A factor after a semicolon is applied first, where the whole slope could leave a float's range.
// An operation on floats counts as a jump in each operand that has no slope here.
#define GS_IR_SLOPES(X)                                                                            \
  X(ADD, SMOOTH, "1", "1")                                                                         \
  X(SUB, SMOOTH, "1", "-1")                                                                        \
  X(MUL, SMOOTH, "b", "a")                                                                         \
  X(DIV, SMOOTH, "1 / b", "-y; 1 / b")                                                             \
  X(NEG, SMOOTH, "-1")                                                                             \
  X(ABS, SMOOTH, "copysign(1, a)")                                                                 \
  X(SQRT, STEEP, "1 / 2 / y")                                                                      \
  X(CBRT, STEEP, "1 / (3 * y * y)")                                                                \
  X(EXP, SMOOTH, "y")                                                                              \
  X(EXPM1, SMOOTH, "exp(a)")                                                                       \
  X(LOG, STEEP, "1 / a")                                                                           \
  X(LOG2, STEEP, "1 / log(2) / a")                                                                 \
  X(LOG10, STEEP, "1 / log(10) / a")                                                               \
  X(LOG1P, STEEP, "1 / (1 + a)")                                                                   \
  X(SIN, SMOOTH, "cos(a)")                                                                         \
  X(COS, SMOOTH, "-sin(a)")                                                                        \
  X(SIN_PI, SMOOTH, "pi * cos_pi(a)")                                                              \
  X(COS_PI, SMOOTH, "-pi * sin_pi(a)")                                                             \
  X(RSQRT, STEEP, "-y / 2; y * y")                                                                 \
  X(TAN, SMOOTH, "1 + y * y")                                                                      \
  X(ASIN, STEEP, "1 / sqrt((1 - a) * (1 + a))")                                                    \
  X(ACOS, STEEP, "-1 / sqrt((1 - a) * (1 + a))")                                                   \
  X(ATAN, SMOOTH, "1 / (1 + a * a)")                                                               \
  X(SINH, SMOOTH, "cosh(a)")                                                                       \
  X(COSH, SMOOTH, "sinh(a)")                                                                       \
  X(TANH, SMOOTH, "1 / (cosh(a) * cosh(a))")                                                       \
  X(ASINH, SMOOTH, "1 / hypot(a, 1)")                                                              \
  X(ACOSH, STEEP, "1 / (sqrt(a - 1) * sqrt(a + 1))")                                               \
  X(ATANH, STEEP, "1 / ((1 - a) * (1 + a))")                                                       \
  X(ERF, SMOOTH, "2 / sqrt(pi) * exp(-a * a)")                                                     \
  X(ERFC, SMOOTH, "-2 / sqrt(pi) * exp(-a * a)")                                                   \
  X(GAMMA, STEEP, "y * digamma(a)")                                                                \
  X(LGAMMA, STEEP, "digamma(a)")                                                                   \
  X(NORMAL_QUANTILE, STEEP, "sqrt(2 * pi) * exp(y * y / 2)")                                       \
  X(POW, STEEP, "b * if_negative(b, y, pow(a, nonzero(b) - 1)); 1 / if_negative(b, a, 1)",         \
    "y * log(nonzero(a))")                                                                         \
  X(ATAN2, STEEP, "b / hypot(a, b) / hypot(a, b)", "-a / hypot(a, b) / hypot(a, b)")               \
  X(HYPOT, SMOOTH, "a / nonzero(y)", "b / nonzero(y)")                                             \
  X(COPYSIGN, SMOOTH, "copysign(1, a) * copysign(1, b)")

#define GS_IR_UNARY_MATH(X, id, name, function) X(id, name, 1, GS_ON_FLOATS, 0, 0, 0, #function)
#define GS_IR_BINARY_MATH(X, id, name, function) X(id, name, 2, GS_ON_FLOATS, 0, 0, 0, #function)

#define GS_OP_ENUM(id, ...) GS_OP_##id,
typedef enum gs_op { GS_IR_OPS(GS_OP_ENUM) GS_OP_COUNT } gs_op;
#undef GS_OP_ENUM

typedef struct gs_op_info {
  const char *name;
  int operand_count, flags;
  const char *symbol;
  int precedence;
  const char *integer_function, *float_function;
} gs_op_info;

extern const gs_op_info gs_ops[GS_OP_COUNT];

// The value of an operation on floats, in double precision. `b` is ignored by unary ones.
double gs_op_evaluate_float(gs_op op, double a, double b);

#endif
