-- The results of an evolution: for each time, the means over the replicas and their errors.
local fields = require "gpusim.ase.fields"
local gs = require "gpusim"
local lines = require "gpusim.ase.lines"
local meshes = require "gpusim.mesh"
local vtk = require "gpusim.ase.vtk"

---@class gpusim.ase.History
---@field results {time: table, beta: table, gain: table, unconverged?: table}
---Records a row, counted from 1. Gives its gain, or nil after a stop.
---@field record fun(row: integer, beta: gpusim.Array): gpusim.Estimate?
---@field leave_out fun(first: integer) marks the rows that a stop has kept from being reached
---@field arrays gpusim.Array[] all that it writes
---@field restore fun(stored: gpusim.Array[], last: integer) goes on from a snapshot, after a row

---Differences from the first keep the error exactly 0 while all agree.
---@param count integer
---@param value_of fun(replica: integer): number
---@return number mean
---@return number stderr
local function mean_and_error(count, value_of)
  local first, sum, squares = value_of(1), 0.0, 0.0
  if count == 1 then return first, 0.0 end
  for replica = 2, count do
    local difference = value_of(replica) - first
    sum, squares = sum + difference, squares + difference ^ 2
  end
  local variance = math.max(squares - sum ^ 2 / count, 0) / (count - 1)
  return first + sum / count, math.sqrt(variance / count)
end

---@param sites gpusim.ase.Sites
---@param probe gpusim.ase.Probe
---@param replicas integer
---@param value gpusim.Array gets the mean β
---@param stderr gpusim.Array
---@return gpusim.Model
local function summary_model(sites, probe, replicas, value, stderr)
  local beta, lengths = fields.input "start", probe.lengths
  return gs.model {
    name = "ase_summary", samples = sites.count,
    integrand = function(site, ctx)
      local function beta_of(replica) return beta:get((site - 1) * replicas + replica) end
      local mean, error = mean_and_error(replicas, beta_of)
      value:set(site, mean)
      stderr:set(site, error)
      if lengths:get(site) == 0 then return end
      ctx.out.excited:add(1, lengths:get(site) * mean)
      for replica = 1, replicas do
        ctx.out.excited:add(1 + replica, lengths:get(site) * (beta_of(replica) - mean))
      end
    end,
    reduce = { value = value, stderr = stderr, excited = gs.sum { shape = { 1 + replicas } } },
  }
end

---@param sites gpusim.ase.Sites
---@param duration number
---@param steps integer
---@return table
local function blank_results(sites, duration, steps)
  local margin, rows = duration / steps / 2, { steps + 1 }
  local time = { label = "time", unit = "s", lo = -margin, hi = duration + margin }
  local shape = { steps + 1, table.unpack(sites.shape) }
  local function time_of(row) return duration * ((row - 1) / steps) end
  return {
    time = { plot = false,
      value = gs.array { shape = rows, fill = time_of } },
    beta = { value = gs.array { shape = shape }, stderr = gs.array { shape = shape },
      plot = { label = "beta", scale = "linear", axes = { time, table.unpack(sites.axes) } } },
    gain = { value = gs.array { shape = rows }, stderr = gs.array { shape = rows },
      plot = { label = "gain of one pass", axes = { time } } },
  }
end

---@param crystal gpusim.ase.Crystal
---@param sites gpusim.ase.Sites
---@param probe gpusim.ase.Probe
---@param replicas integer
---@return fun(duration: number, steps: integer): gpusim.ase.History
return function(crystal, sites, probe, replicas)
  local value, stderr = gs.array { shape = { sites.count } }, gs.array { shape = { sites.count } }
  local summary = summary_model(sites, probe, replicas, value, stderr)
  local peak = lines.of(crystal, crystal.spectrum.peak)
  local row_shape, active = { 1, table.unpack(sites.shape) }, probe.lengths:sum()

  return function(duration, steps)
    local results, folder = blank_results(sites, duration, steps), gs.output_folder()
    local series = folder and meshes.series(folder .. "/evolution.pvd", vtk.grid(crystal))
    local history = { results = results, arrays = { value, stderr, results.beta.value,
      results.beta.stderr, results.gain.value, results.gain.stderr } }
    fields.clear(value, stderr)
    local written = 0

    ---@param last integer
    local function write_rows(last)
      for row = written + 1, series and last or 0 do
        local function row_of(rows) return rows:take { row }:reshape { sites.count } end
        assert(series):add(results.time.value:get(row), { [sites.vtk_data] = {
          beta = row_of(results.beta.value), beta_stderr = row_of(results.beta.stderr) } })
      end
      written = last
    end

    function history.record(row, beta)
      local found, facts = gs.run(summary, { inputs = { ase_start = beta } })
      if facts.partial then return nil end
      local excited = found.excited.value
      local _, spread = mean_and_error(replicas, function(i) return excited:get(1 + i) end)
      local gain = math.exp(lines.log_gain(crystal, peak,
        { excited = excited:get(1), active = active, clad = probe.clad }))
      local estimate = { value = gain, stderr = gain * peak.slope * spread }
      for _, field in ipairs { "value", "stderr" } do
        results.gain[field]:set(row, estimate[field])
        fields.fill_rows(results.beta[field], found[field].value:reshape(row_shape), row, row)
      end
      write_rows(row)
      return estimate
    end

    function history.restore(stored, last)
      fields.restore(history.arrays, stored)
      write_rows(last)
    end

    function history.leave_out(first)
      for _, result in ipairs { results.beta, results.gain } do
        fields.fill_rows(result.value, 0 / 0, first)
        fields.fill_rows(result.stderr, 0 / 0, first)
      end
    end
    return history
  end
end
