# Writes the man page OUTPUT from TEMPLATE. SOURCE is a header, which becomes @HEADER@, or a
# command, whose --help becomes @OPTIONS@.
cmake_minimum_required(VERSION 3.22)

if(SOURCE MATCHES "\\.h$")
  file(READ "${SOURCE}" text)
else()
  execute_process(COMMAND "${SOURCE}" --help OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
  # The options are the indented lines.
  string(REGEX REPLACE "\n[^ \n][^\n]*" "" text "\n${text}")
endif()
string(REPLACE "\\" "\\e" text "${text}")
string(REPLACE "-" "\\-" text "${text}")
string(STRIP "${text}" HEADER)

# "-n, --samples N   help" becomes a tagged paragraph.
string(REGEX REPLACE "\n +(\\\\-[^ ]*, [^ ]*|\\\\-[^ ]*)( [^ ]*) +"
  "\n.TP\n\\\\fB\\1\\\\fI\\2\\\\fR\n\\\\&" text "${text}")
string(REGEX REPLACE "`([^`]*)`" "\\\\fB\\1\\\\fR" text "${text}")
string(REGEX REPLACE "\n[ \n]+" "\n" text "${text}")
string(STRIP "${text}" OPTIONS)
configure_file("${TEMPLATE}" "${OUTPUT}" @ONLY)
file(TOUCH "${OUTPUT}")
