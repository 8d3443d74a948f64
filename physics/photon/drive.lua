-- A run, from its launches to the results that users see.
local adjoint = require "gpusim.photon.adjoint"
local balance = require "gpusim.photon.balance"
local check = require "gpusim.check"
local files = require "gpusim.photon.files"
local gs = require "gpusim"
local new_normalisation = require "gpusim.photon.normalisation"
local quota = require "gpusim.photon.quota"

---@param options gpusim.photon.Options
---@param setup gpusim.photon.Setup
---@return fun(run: function, time_left?: function, most?: integer): table, integer the reducers'
---results, and the count of photons
local function launcher(options, setup)
  local detection = setup.detection
  if setup.replay then return setup.replay.run end
  if options.until_detected then
    local wanted = check.integer(options.until_detected, "`until_detected`", 1)
    local count = detection and detection.count or check.fail("`until_detected` needs `detectors`")
    local method = detection and detection.has.photon and quota.in_one_stream or quota.in_rounds
    return function(run, time_left, most) return method(run, time_left, most, wanted, count) end
  end
  return function(run)
    local raw, facts = run()
    if detection and detection.has.photon then
      raw.records.stream = facts.stream or check.fail("a photon's index is its seed only in a run "
        .. "of one launch, so `record.photon` goes with neither `accumulate` nor a tolerance")
    end
    return raw, facts.samples
  end
end

---@param options gpusim.photon.Options
---@param setup gpusim.photon.Setup
---@return fun(folder: string, name: string, results: table)?
local function writer(options, setup)
  if options.files == false then return nil end
  if options.files ~= nil and options.files ~= true then
    return check.callable(options.files --[[@as function]],
      "`files`, unless it is true or false,")
  end
  return function(folder, model_name, results)
    for name in pairs(setup.maps.by_name) do
      local stem = model_name:gsub("[%c/]", "_") .. (name == "volume" and "" or "_" .. name)
      if results[name] then
        files.save(folder .. "/" .. stem, results[name].value, setup.domain.unit, setup.clock)
      end
    end
  end
end

---@param options gpusim.photon.Options
---@param setup gpusim.photon.Setup
---@param heading gpusim.photon.Heading
---@return fun(name: string, run: function, ...: any): table a drive, given the model's name first
return function(options, setup, heading)
  local launch, write = launcher(options, setup), writer(options, setup)
  local normalised_maps = new_normalisation(options, setup)
  return function(name, run, ...)
    setup.update()
    local is_stopped
    local raw, photons = launch(function(given)
      local own, facts = run(given)
      is_stopped = facts.partial
      return own, facts
    end, ...)
    local sums = balance.sums(raw, photons)
    local beam = heading.face(raw, sums)
    local results = balance.results(sums, beam, setup)
    results.detected, results.trajectories = { value = 0.0, stderr = 0.0 }, raw.trajectories
    if options.relaunch ~= nil then
      results.photons = { value = sums.photons, entered = sums.entered }
    end
    if setup.detection then
      results.detected, results.records = setup.detection.results(raw, sums.entered)
    end
    if setup.perturbation then setup.perturbation.add_to(results, raw, beam, sums) end
    for _, more in ipairs { normalised_maps(raw, sums),
      setup.layers.has_sums and setup.layers.results(raw) or nil } do
      for key, result in pairs(more) do results[key] = result end
    end
    if not is_stopped then adjoint.add_jacobians(options, setup, results) end
    results.steady, results.steady_imag = nil, nil
    local folder = gs.output_folder()
    if folder and write then write(folder, name, results) end
    return results
  end
end
