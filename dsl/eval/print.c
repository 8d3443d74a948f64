// What `print` is built from. A kernel only logs which piece of text comes next, and its number;
// the host does the formatting (see gpusim/printing.lua).
#include "dsl/eval/eval.h"

static void write_piece(gs_eval *ev, gs_piece piece) {
  gs_builder *builder = &ev->builder;
  gs_node *number = piece.number;
  if (number && number->type == GS_F32) number = gs_ir_convert(builder, number, GS_F64);
  gs_node *node = gs_ir_emit(builder, GS_OP_PRINT, GS_VOID, gs_ir_sample(builder),
                             number ? number : gs_ir_integer(ev->program, 0));
  node->slot = ev->program->pieces.count;
  gs_ir_piece added = {gs_copy(ev->context, piece.text, piece.length), piece.length,
                       number ? number->type : GS_VOID};
  GS_PUSH(ev->context, ev->program->pieces, added);
}

static gs_values write_case(gs_eval *ev, gs_value text, void *unused) {
  (void)unused;
  gs_pieces pieces = gs_pieces_of(ev, text);
  GS_EACH(piece, pieces)
    if (piece->length > 0) write_piece(ev, *piece);
  return (gs_values){0};
}

gs_values gs_builtin_write(gs_eval *ev, gs_values arguments) {
  if (ev->is_combining)
    gs_reject(ev, "a reducer's `combine` or `add` belongs to no sample, so it cannot print");
  return gs_split(ev, arguments.items[0], write_case, NULL);
}

gs_values gs_builtin_format_number(gs_eval *ev, gs_values arguments) {
  gs_value number = gs_need_number(ev, arguments.items[1], "the argument of 'format'");
  gs_node *node = gs_to_node(ev, number, gs_common_type(ev, gs_one(ev, number), false));
  return gs_one(ev, gs_format_number(ev, node, arguments.items[0].host->text));
}
