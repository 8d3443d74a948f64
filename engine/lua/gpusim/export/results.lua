-- An exported kernel's results: their members, and the code that fills and shows them.
local apply_survey = require "gpusim.export.survey"
local code = require "gpusim.export.code"
local columns = require "gpusim.export.columns"
local text = require "gpusim.export.text"

local add = text.add

---@param parts table<string, string[]>
---@param own gpusim.Column
---@param path string from the results to its member
---@param indent string
---@return string? shape the code for its count of cells
local function add_column(parts, own, path, indent)
  local c_type, member = text.C_TYPES[own.type], path:match("[^.]*$")
  if not c_type then
    add(parts.results, "%sconst char *%s; // NULL unless the checks have changed the error", indent,
      member)
    add(parts.finish, "results->%s = %s;", path, own.code)
    add(parts.show, 'if (results.%s) printf("%s = %%s\\n", results.%s);', path, path, path)
  elseif not own.shape[1] then
    add(parts.results, "%s%s %s;", indent, c_type, member)
    add(parts.finish, "results->%s = gs_first<%s>(%s);", path, c_type, own.code)
    add(parts.show, 'gs_show(command, "%s", &results.%s, 1);', path, path)
  else
    local extents, shown = {}, {}
    for axis, extent in ipairs(own.shape) do
      extents[axis] = type(extent) == "string" and ("shape[%d]"):format(axis - 1) or extent
      shown[axis] = type(extent) == "string" and ("results.%s.%s"):format(path:match("^[^.]*"),
        extents[axis]) or extent
    end
    add(parts.results, "%sconst %s *%s; // [%s]", indent, c_type, member, table.concat(extents,
      "]["))
    add(parts.finish, "results->%s = (const %s *)%s;", path, c_type, own.code)
    add(parts.show, 'gs_show(command, "%s", results.%s, (int64_t)%s);', path, path,
      code.count(shown))
  end
end

---@param parts table<string, string[]>
---@param member string
---@param made gpusim.Column[] those of one member follow each other
local function add_result(parts, member, made)
  local taken = {}
  add(parts.results, "struct {")
  for i, own in ipairs(made) do
    local path = member .. "." .. own.name
    if own.field and (i == 1 or made[i - 1].name ~= own.name) then
      add(parts.results, "  struct {")
      taken = {}
    end
    add_column(parts, own, own.field and path .. "." .. text.identifier(own.field, taken) or path,
      own.field and "    " or "  ")
    if own.field and (i == #made or made[i + 1].name ~= own.name) then
      add(parts.results, "  } %s;", own.name)
    end
  end
  local shape = made[1].shape
  if shape[1] then
    add(parts.results, "  int64_t shape[%d]; // of `%s`", #shape, made[1].name)
    add(parts.show, 'gs_show(command, "%s.shape", results.%s.shape, %d);', member, member, #shape)
  end
  for axis, extent in ipairs(shape) do
    add(parts.finish, "results->%s.shape[%d] = %s;", member, axis - 1, extent)
  end
  add(parts.results, "} %s;", member)
end

---@param unit gpusim.ExportUnit
return function(unit)
  local parts, taken = unit.parts, {}
  for _, output in ipairs(unit.plan.outputs) do
    local made = columns.of(unit, output, unit.plan.model.reduce[output.name])
    if made then
      apply_survey(unit, output, made)
      add_result(parts, text.identifier(output.name, taken), made)
      for _, sibling in ipairs(output.siblings or {}) do
        add_result(parts, text.identifier(sibling.name, taken),
          assert(columns.of(unit, sibling, sibling.reducer)))
      end
    end
  end
  local info = text.identifier("info", taken)
  add(parts.results, "struct {")
  add(parts.results, "  uint64_t samples;")
  add(parts.results, "  double seconds; // on the GPU")
  add(parts.results, "} %s;", info)
  add(parts.finish, "results->%s.samples = s->rows;", info)
  add(parts.finish, "results->%s.seconds = s->seconds;", info)
  add(parts.show, 'gs_show(command, "%s.samples", &results.%s.samples, 1);', info, info)
  add(parts.show, 'gs_show(command, "%s.seconds", &results.%s.seconds, 1);', info, info)
  for name in pairs(unit.model.derived or {}) do
    add(parts.notes, "// The derived result '%s' is left out, since it takes Lua to compute.",
      text.comment(name))
    unit.session:note(("warning: the exported file lacks the derived result '%s', since it takes "
      .. "Lua to compute"):format(name))
  end
  for name in pairs(unit.unfinished) do
    add(parts.notes, "// '%s' has only its raw `state`, since it takes Lua to finish that.",
      text.comment(name))
  end
end
