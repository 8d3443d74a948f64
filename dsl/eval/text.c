// Text made in a kernel. It exists only at compile time; the host fills in its run-time numbers:
// all of them for `print`, and up to two in an error's message.
#include "dsl/eval/eval.h"

#include <string.h>

gs_value gs_new_message(gs_eval *ev, gs_message message) {
  return (gs_value){GS_MESSAGE, .message = gs_copy(ev->context, &message, sizeof message)};
}

void gs_reject_message(gs_eval *ev, gs_value value) {
  if (value.kind == GS_MESSAGE && ev->is_live)
    gs_reject(ev, "a string made from run-time values can only be printed, or be the message of "
                  "error or assert; work with the numbers instead");
}

gs_value gs_parse_numeral(gs_eval *ev, gs_value value) {
  gs_reject_message(ev, value);
  bool is_numeral = value.kind == GS_STRING && strlen(value.host->text) == value.host->length &&
                    lua_stringtonumber(ev->L, value.host->text);
  return is_numeral ? gs_pop_host(ev) : value;
}

gs_value gs_to_text(gs_eval *ev, gs_value value) {
  if (value.kind == GS_STRING || value.kind == GS_MESSAGE) return value;
  if (!gs_is_number(value)) return gs_none();
  if (gs_is_known(value)) {
    gs_push_host(ev, value);
    lua_tostring(ev->L, -1);
    return gs_pop_host(ev);
  }
  return gs_format_number(ev, value.node, "%s");
}

gs_value gs_format_number(gs_eval *ev, gs_node *number, const char *directive) {
  gs_message message = {.text = "\1", .numbers = {number}};
  GS_PUSH(ev->context, message.pieces, (gs_piece){directive, strlen(directive), number});
  return gs_new_message(ev, message);
}

gs_pieces gs_pieces_of(gs_eval *ev, gs_value text) {
  if (text.kind == GS_MESSAGE && text.message->pieces.count > 0) return text.message->pieces;
  gs_piece plain = {.text = text.kind == GS_STRING ? text.host->text : text.message->text};
  plain.length = text.kind == GS_STRING ? text.host->length : strlen(plain.text);
  return (gs_pieces){gs_copy(ev->context, &plain, sizeof plain), 1, 1};
}

static void add_piece(gs_eval *ev, gs_message *message, gs_value piece) {
  char *text = gs_format(ev->context, "%s",
                         piece.kind == GS_STRING ? piece.host->text : piece.message->text);
  for (char *c = text; *c; c++) {
    if (*c != 1 && *c != 2) continue;
    int free_slot = !message->numbers[0] ? 0 : !message->numbers[1] ? 1 : -1;
    if (piece.kind == GS_STRING || free_slot < 0) {
      *c = '?';
      continue;
    }
    message->numbers[free_slot] = piece.message->numbers[*c - 1];
    *c = (char)(free_slot + 1);
  }
  message->text = gs_format(ev->context, "%s%s", message->text, text);
  gs_pieces added = gs_pieces_of(ev, piece);
  GS_EACH(each, added) GS_PUSH(ev->context, message->pieces, *each);
}

gs_value gs_concatenate(gs_eval *ev, gs_value a, gs_value b) {
  if (a.kind == GS_STRING && b.kind == GS_STRING) {
    gs_push_host(ev, a);
    gs_push_host(ev, b);
    lua_concat(ev->L, 2);
    return gs_pop_host(ev);
  }
  gs_message message = {.text = ""};
  add_piece(ev, &message, a);
  add_piece(ev, &message, b);
  return gs_new_message(ev, message);
}

gs_message gs_message_from(gs_eval *ev, gs_value value) {
  gs_value text = gs_to_text(ev, value);
  if (text.kind == GS_NONE)
    return (gs_message){
        .text = gs_format(ev->context, "(error object is a %s value)", gs_value_type_name(value))};
  if (text.kind == GS_MESSAGE) return *text.message;
  gs_message message = {.text = ""};
  add_piece(ev, &message, text);
  return message;
}
