# Writes OUTPUT, with the options that the exported model in HEADER needs beyond the target's own.
file(STRINGS "${HEADER}" command REGEX "^// Compile with: nvcc " LIMIT_COUNT 1)
string(REGEX MATCH "--use_fast_math" options "${command}")
file(WRITE "${OUTPUT}" "-DGPUSIM_EXPORTED ${options}\n") # nvcc refuses an empty file
