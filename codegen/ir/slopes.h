// Builds the IR for the rules of differentiation in ops.h.
#ifndef GS_CODEGEN_IR_SLOPES_H
#define GS_CODEGEN_IR_SLOPES_H

#include "codegen/ir/ir.h"

bool gs_has_slope(gs_op op, int operand);
// Whether a slope can be infinite where the operation's value is not NaN.
bool gs_is_steep(gs_op op);

// The product of these. An operand's tangent is multiplied by `first` first, unless that is NULL.
typedef struct gs_slope {
  gs_node *first, *last;
} gs_slope;

// The partial derivative of a float operation by an operand for which it has one.
gs_slope gs_ir_slope(gs_builder *builder, gs_node *node, int operand);

#endif
