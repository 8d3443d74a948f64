// Squares leave the range of a double long before the values do. So a sum of squares has two parts:
// `near` for values of ordinary size, and `far` for those that were first multiplied by a unit that
// brings them back into range. Tiny and huge values can share `far`, since their scaled squares lie
// on either side of GS_FAR_DIVIDE, and one huge value dwarfs all tiny ones.
#ifndef GS_SQUARES_H
#define GS_SQUARES_H

#include "templates/common/prelude.h"

#define GS_TINY_UNIT 0x1p450
#define GS_HUGE_UNIT 0x1p-450
#define GS_FAR_DIVIDE 0x1p20

GS_FN double gs_unit_for(double value) {
  const double size = fabs(value);
  return size < 0x1p-480 ? GS_TINY_UNIT : size > 0x1p480 ? GS_HUGE_UNIT : 1;
}

// Whether a sum of squares is from 2^-800 to 2^900. It may then take any value's square unscaled.
GS_FN bool gs_is_near(double squares) {
  gs_word word;
  word.f64 = squares;
  return (u32)(word.bits >> 32) - ((1023U - 800) << 20) < 1700U << 20;
}

// The unit in which a sum of squares fits, together with the square of another value.
GS_FN double gs_unit_of_squares(double near, double far, double value) {
  const double own = far > GS_FAR_DIVIDE ? GS_HUGE_UNIT : near != 0 ? 1 : GS_TINY_UNIT;
  const double other = gs_unit_for(value);
  return other < own ? other : own;
}

GS_FN double gs_squares_in_unit(double near, double far, double unit) {
  return unit == 1 ? near + far * 0x1p-900 : far + near * 0x1p-900;
}

#endif
