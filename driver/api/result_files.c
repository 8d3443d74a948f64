// The results' files: result.json, and a .npy file for each array.
#include "driver/api/result.h"
#include "driver/api/result_names.h"
#include "dsl/arrays/npy.h"
#include "support/file_name.h"
#include "support/output_file.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct file_claim {
  const char *file, *result_name;
} file_claim;

typedef struct folder_writer {
  gs_context *context;
  gs_result_folder folder;
  const char *result_name;
  GS_LIST(file_claim) claims;
} folder_writer;

const char *gs_result_make_folder(gs_context *context, const char *folder) {
  int error = 0;
  for (const char *end = folder; *end && !error;) {
    end += strspn(end, "/");
    end += strcspn(end, "/");
    if (mkdir(gs_copy(context, folder, (size_t)(end - folder)), 0777) != 0 && errno != EEXIST)
      error = errno;
  }
  // With "/." at its end, the path of a plain file fails too.
  if (!error && access(gs_format(context, "%s/.", folder), W_OK | X_OK) != 0) error = errno;
  return error
             ? gs_format(context, "cannot use %s as the output folder: %s", folder, strerror(error))
             : NULL;
}

const char *gs_result_draft_path(gs_context *context, gs_result_folder folder, const char *file) {
  return gs_format(context, "%s/%s", folder.drafts, file);
}

void gs_result_check_written(gs_context *context, gs_result_folder folder, const char *file,
                             int error) {
  if (error) gs_throw(context, "cannot write %s/%s: %s", folder.name, file, strerror(error));
}

static void write_array(folder_writer *writer, gs_datum *datum, const char *stem) {
  gs_context *context = writer->context;
  datum->file = gs_format(context, "%s.npy", stem);
  GS_EACH(claim, writer->claims) {
    if (strcmp(claim->file, datum->file) != 0) continue;
    gs_throw(context,
             "arrays of the results '%s' and '%s' would share %s/%s: rename a result or field",
             claim->result_name, writer->result_name, writer->folder.name, datum->file);
  }
  GS_PUSH(context, writer->claims, (file_claim){datum->file, writer->result_name});
  const char *path = gs_result_draft_path(context, writer->folder, datum->file);
  gs_result_check_written(context, writer->folder, datum->file,
                          gs_npy_save(datum->array, datum->field, path));
}

static void write_arrays(folder_writer *writer, gs_datum *datum, const char *stem) {
  if (datum->kind == GS_DATUM_ARRAY) write_array(writer, datum, stem);
  for (int i = 0; i < datum->members.count; i++)
    write_arrays(writer, datum->members.items[i],
                 gs_result_member_stem(writer->context, datum, i, stem));
}

void gs_result_write_arrays(gs_context *context, gs_datum *run, gs_result_folder folder) {
  folder_writer writer = {.context = context, .folder = folder};
  gs_datum *results = gs_datum_member(run, "results");
  GS_EACH(result, results->members) {
    writer.result_name = (*result)->name;
    write_arrays(&writer, *result, gs_file_stem(context, (*result)->name));
  }
}

void gs_result_write_json(gs_context *context, gs_datum *run, gs_result_folder folder) {
  static const char FILE_NAME[] = "result.json";
  const char *path = gs_result_draft_path(context, folder, FILE_NAME);
  gs_result_check_written(context, folder, FILE_NAME,
                          gs_output_file_write_text(path, gs_result_run_json(context, run)));
}

static void forget_array_files(gs_datum *datum) {
  if (datum->kind == GS_DATUM_ARRAY) datum->file = NULL;
  GS_EACH(member, datum->members) forget_array_files(*member);
}

void gs_result_forget_files(gs_datum *run) {
  forget_array_files(run);
  gs_datum *files = gs_datum_member(run, "files");
  if (files) files->members.count = 0;
}
