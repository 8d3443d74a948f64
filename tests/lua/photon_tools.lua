-- What the tests of gpusim.photon share.
local gs = require "gpusim"
local photon = require "gpusim.photon"
local t = require "harness"

local tools = {}

-- The options, with some replaced; `false` removes one.
function tools.changed(options, changes)
  for key, value in pairs(changes or {}) do options[key] = value or nil end
  return options
end

-- The same for one of MCX's benchmarks.
function tools.benchmark(name, changes)
  return tools.changed(photon.read_mcx(("%s/examples/mcx/%s.json"):format(t.source_folder, name)),
    changes)
end

function tools.run(options, photons)
  return (gs.run(photon.model(options), { samples = photons, stream = 0 }))
end

-- For short runs, which take less time than the CPU's SIMD code takes to compile.
tools.WITHOUT_SIMD = { simd = false }

function tools.short_run(options, photons)
  return tools.run(tools.changed(options, { tuning = tools.WITHOUT_SIMD }), photons)
end

-- The estimate in one cell of an array result.
function tools.cell(result, ...)
  return { value = result.value:get(...), stderr = result.stderr:get(...) }
end

-- The sum of a map over its voxels, for each gate.
function tools.by_gate(map)
  local nx, ny, nz, gates = table.unpack(map.shape)
  local sums = {}
  for gate, cells in ipairs(map:transpose():reshape { gates, nx * ny * nz }:tolist()) do
    sums[gate] = 0
    for _, value in ipairs(cells) do sums[gate] = sums[gate] + value end
  end
  return sums
end

-- Like t.consistent, against a reference that has an error of its own.
function tools.agrees(estimate, expected, reference_error, what)
  t.consistent({ value = estimate.value, stderr = gs.hypot(estimate.stderr, reference_error) },
    expected, what)
end

return tools
