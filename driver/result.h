// What a run or a report returns, as a checked and ordered tree, and the forms it is written in.
#ifndef GS_DRIVER_RESULT_H
#define GS_DRIVER_RESULT_H

#include "dsl/host/array.h"
#include "support/list.h"

typedef enum gs_datum_kind {
  GS_DATUM_NUMBER,
  GS_DATUM_BOOLEAN,
  GS_DATUM_STRING,
  GS_DATUM_LIST,
  GS_DATUM_RECORD, // a record array becomes a record of arrays
  GS_DATUM_ARRAY
} gs_datum_kind;

typedef struct gs_datum {
  gs_datum_kind kind;
  const char *name; // in a record
  union {
    gs_number number;
    bool boolean;
    const char *string;
    struct {
      const gs_array *array;
      int field;
      const char *file; // once it is written
    };
  };
  bool is_record_array;
  GS_LIST(struct gs_datum *) members;
} gs_datum;

// result.c

// Both read the table on top of the stack, or throw. They push a table that keeps the tree's arrays
// alive. In a run, every result becomes a record, and lists of numbers become arrays.
gs_datum *gs_result_read_run(gs_context *context, lua_State *L);
gs_datum *gs_result_read_report(gs_context *context, lua_State *L);

// NULL if `record` is NULL or no record, or lacks the member.
gs_datum *gs_datum_member(gs_datum *record, const char *name);
// `otherwise` if that member is no number.
double gs_datum_number(gs_datum *record, const char *name, double otherwise);
void gs_datum_add_number(gs_context *context, gs_datum *record, const char *name, gs_number number);

// result_files.c. Both return NULL, or a message about the first thing that failed.

const char *gs_result_make_folder(gs_context *context, const char *folder);
// Writes all that it can: the arrays, whose `file` it sets, and then result.json. If room
// runs out, no earlier file is replaced.
const char *gs_result_write_files(gs_context *context, gs_datum *run, const char *folder);

// result_json.c, result_table.c and report_table.c. Each text ends with a newline.

const char *gs_result_run_json(gs_context *context, gs_datum *run);
const char *gs_result_report_json(gs_context *context, gs_datum *report);
const char *gs_result_run_table(gs_context *context, gs_datum *run);
const char *gs_result_report_table(gs_context *context, gs_datum *report);

#endif
