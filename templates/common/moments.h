// The operator behind means and their errors. It sums (value - origin) and its square. The origin
// is one of the values, so a spread far smaller than the mean does not cancel away.
#ifndef GS_MOMENTS_H
#define GS_MOMENTS_H

#include "templates/common/atomic.h"
#include "templates/common/squares.h"

typedef struct {
  double count;  // or the sum of the weights
  double origin; // infinite until something has been added
  double sum, squares, far_squares;
} gs_moments_cell;
typedef double gs_moments_item;

GS_FN gs_moments_cell gs_moments_identity(void) {
  gs_moments_cell none = {0, GS_INFINITY, 0, 0, 0};
  return none;
}

GS_FN gs_moments_cell gs_moments_from_item(double value) {
  gs_moments_cell one = {1, value, 0, 0, 0};
  return one;
}

// One test catches the first value, and all whose squares need a unit.
GS_FN gs_moments_cell gs_moments_add_with(gs_moments_cell a, double value, double weight) {
  double deviation = value - a.origin;
  double squares = a.squares + weight * deviation * deviation;
  if (GS_IS_RARE(!gs_is_near(squares))) {
    if (a.count == 0) a.origin = value;
    deviation = value - a.origin;
    const double unit = gs_unit_for(deviation);
    const double square = weight * (deviation * unit) * (deviation * unit);
    squares = a.squares + (unit == 1 ? square : 0);
    a.far_squares += unit == 1 ? 0 : square;
  }
  a.count += weight;
  a.sum += weight * deviation;
  a.squares = squares;
  return a;
}

GS_FN gs_moments_cell gs_moments_add(gs_moments_cell a, double value) {
  return gs_moments_add_with(a, value, 1);
}

GS_FN gs_moments_cell gs_moments_about(gs_moments_cell a, double origin) {
  const double shift = a.origin - origin;
  const double reach = 2 * a.sum + a.count * shift;
  const double squares = a.squares + shift * reach;
  a.origin = origin;
  a.sum += a.count * shift;
  if (gs_is_near(squares) || shift == 0) {
    a.squares = squares;
    return a;
  }
  const double unit = gs_unit_of_squares(a.squares, a.far_squares, shift);
  const double all =
      gs_squares_in_unit(a.squares, a.far_squares, unit) + (shift * unit) * (reach * unit);
  a.squares = unit == 1 ? all : 0;
  a.far_squares = unit == 1 ? 0 : all;
  return a;
}

GS_FN gs_moments_cell gs_moments_combine(gs_moments_cell a, gs_moments_cell b) {
  if (a.count == 0) return b;
  if (b.count == 0) return a;
  b = gs_moments_about(b, a.origin);
  a.count += b.count;
  a.sum += b.sum;
  a.squares += b.squares;
  a.far_squares += b.far_squares;
  return a;
}

// The first to arrive sets the origin, so no lock is needed.
GS_FN void gs_moments_merge(gs_moments_cell *to, gs_moments_cell value) {
  if (value.count == 0) return;
  gs_word unset, offered, origin;
  unset.f64 = GS_INFINITY;
  offered.f64 = value.origin;
  origin.bits = gs_atomic_swap_if((u64 *)&to->origin, unset.bits, offered.bits);
  if (origin.bits != unset.bits) value = gs_moments_about(value, origin.f64);
  gs_atomic_add_f64(&to->count, value.count);
  gs_atomic_add_f64(&to->sum, value.sum);
  gs_atomic_add_f64(&to->squares, value.squares);
  if (value.far_squares != 0) gs_atomic_add_f64(&to->far_squares, value.far_squares);
}

// For a cell whose origin is set, and a value whose square is in range.
GS_FN gs_moments_cell gs_moments_add_near(gs_moments_cell a, double value) {
  const double deviation = value - a.origin;
  a.count++;
  a.sum += deviation;
  a.squares += deviation * deviation;
  return a;
}

// The same operator for values that fit a float, whose squares always fit a double.
typedef gs_moments_cell gs_near_moments_cell;
typedef double gs_near_moments_item;
#define gs_near_moments_identity gs_moments_identity
#define gs_near_moments_from_item gs_moments_from_item
#define gs_near_moments_merge gs_moments_merge

GS_FN gs_moments_cell gs_near_moments_add(gs_moments_cell a, double value) {
  if (a.count == 0) a.origin = value;
  return gs_moments_add_near(a, value);
}

GS_FN gs_moments_cell gs_near_moments_combine(gs_moments_cell a, gs_moments_cell b) {
  if (a.count == 0 || b.count == 0) return a.count == 0 ? b : a;
  const double shift = b.origin - a.origin;
  a.count += b.count;
  a.sum += b.sum + b.count * shift;
  a.squares += b.squares + shift * (2 * b.sum + b.count * shift);
  return a;
}

GS_FN double gs_moments_mean(gs_moments_cell a) {
  return (a.origin * a.count + a.sum) / a.count;
}

// The sum of the squared deviations from the mean, in a unit from gs_unit_of_squares.
GS_FN double gs_moments_deviations(gs_moments_cell a, double unit) {
  const double deviations = gs_squares_in_unit(a.squares, a.far_squares, unit) -
                            (a.sum * unit) * (a.sum * unit / a.count);
  return deviations < 0 ? 0 : deviations;
}

#endif
