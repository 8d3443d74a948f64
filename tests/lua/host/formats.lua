local bytes = require "gpusim.bytes"
local gs = require "gpusim"
local json = require "gpusim.json"
local t = require "harness"

t.test("JSON becomes Lua values", function()
  local value = json.decode('{"a": [1, 2.0, null, true], "b": null,\r\n"c": "\\u00e9"}')
  t.equal(value, { a = { 1, 2, json.null, true }, c = "é" })
  t.equal({ math.type(value.a[1]), math.type(value.a[2]) }, { "integer", "float" })
  t.equal(json.decode('[{"b": null}]', "in.json", true), { { b = json.null } })
  t.fails(function() json.decode('{\n"a": 1,}', "in.json") end, "in.json:2:8: invalid JSON")
  t.fails(function() json.decode("\u{FEFF}{}") end, "byte order mark", "bytes.read_text")
  t.fails(function() json.decode('{"a": 1, "a": 2}') end, "duplicate")
  t.fails(function() json.decode(("["):rep(1e5)) end, "depth")
end)

t.test("base64 has the values of RFC 4648", function()
  for text, plain in pairs { [""] = "", ["Zg=="] = "f", ["Zm8="] = "fo", ["Zm9vYmFy"] = "foobar",
    ["+/8="] = "\xfb\xff", ["AAA="] = "\0\0" } do
    t.equal({ bytes.from_base64(text), bytes.to_base64(plain) }, { plain, text })
  end
  t.equal(bytes.from_base64(" Zm9v\r\nYg\n=\n= "), "foob")
  for _, text in ipairs { "Zm?v", "Zg==Zg", "Zm9vY", "Zm8", "Zm9v\0Zm9v" } do
    local data, problem = bytes.from_base64(text)
    assert(not data and problem:find("cut short or is not base64"), text)
  end
end)

t.test("inflate reads what Python's zlib and gzip write", function()
  local packed = bytes.from_base64("eJxLTEpOhCEAHeAEmQ==") or ""
  t.equal(bytes.inflate(packed, 12), "abcabcabcabc")
  t.equal(bytes.inflate(bytes.from_base64("H4sIAAAAAAACA0tMSk6EIQA0Km5aDAAAAA==") or "", 12),
    "abcabcabcabc")
  t.equal({ bytes.inflate(packed, 13) }, { nil, "the data hold 12 bytes, not 13" })
  t.equal({ bytes.inflate(packed, 5) }, { nil, "the data hold more than 5 bytes" })
  t.equal({ bytes.inflate(packed:sub(1, -3), 12) }, { nil, "the data are truncated" })
  t.equal({ bytes.inflate("plain text", 12) }, { nil, "incorrect header check" })
end)

t.test("inflate reads every member of a gzip file, and nothing else may follow", function()
  local abc = bytes.from_base64("H4sIAAAAAAACA0tMSgYAwkEkNQMAAAA=")
  local empty = bytes.from_base64("H4sIAAAAAAACAwMAAAAAAAAAAAA=")
  local defg = bytes.from_base64("H4sIAAAAAAACA0tJTUsHAFmObTsEAAAA")
  t.equal(bytes.inflate(abc .. empty .. defg .. empty .. "\0\0", 7), "abcdefg")
  t.equal({ bytes.inflate(abc .. defg, 3) }, { nil, "the data hold more than 3 bytes" })
  t.equal({ bytes.inflate(abc .. defg:sub(1, -2), 7) }, { nil, "the data are truncated" })
  t.equal({ bytes.inflate(abc .. "?", 3) }, { nil, "other bytes follow the compressed data" })
  local zlib = bytes.from_base64("eJxLTEpOhCEAHeAEmQ==")
  t.equal({ bytes.inflate(zlib .. zlib, 12) }, { nil, "other bytes follow the compressed data" })
end)

t.test("from_lzma reads what Python's lzma writes, and both encoders are undone", function()
  local packed = bytes.from_base64("XQAAgAD//////////wAwmIin62KBo///YWQAAA==") or ""
  t.equal(bytes.from_lzma(packed, 12), "abcabcabcabc")
  t.equal({ bytes.from_lzma(packed, 13) }, { nil, "the data hold 12 bytes, not 13" })
  t.equal({ bytes.from_lzma(packed, 5) }, { nil, "the data hold more than 5 bytes" })
  t.equal({ bytes.from_lzma(packed:sub(1, -3), 12) }, { nil, "the data are truncated" })
  t.equal({ bytes.from_lzma("plain text, and more", 12) },
    { nil, "the data are not in LZMA's format" })
  local noise = ("x"):rep(70000):gsub(".", function() return string.char(math.random(0, 255)) end)
  for _, data in ipairs { "", noise } do
    assert(bytes.from_lzma(bytes.to_lzma(data), #data) == data)
    assert(bytes.inflate(bytes.deflate(data), #data) == data)
    assert(bytes.inflate(bytes.deflate(data, "gzip"), #data) == data)
  end
  t.equal(bytes.deflate("", "gzip"):sub(1, 2), "\x1f\x8b")
end)

t.test("numbers are parsed up to the first word that is none", function()
  local text = "x 12\t-3\r\n+2.5e1 -inf 99999999999999999999 1,5 7"
  local numbers, position = bytes.parse_numbers(text, 2)
  t.equal({ numbers, text:sub(position) }, { { 12, -3, 25, -math.huge, 1e20 }, "1,5 7" })
  t.equal({ math.type(numbers[2]), math.type(numbers[3]) }, { "integer", "float" })
  t.equal({ bytes.parse_numbers(" 1 2 3", 1, 2) }, { { 1, 2 }, 6 })
  t.equal({ bytes.parse_numbers("1 2", 1, 1 << 40) }, { { 1, 2 }, 4 })
  t.equal({ bytes.parse_numbers("1 2\0 3") }, { { 1 }, 3 })
  assert(bytes.parse_numbers("8 9", 1, nil, numbers) == numbers)
  t.equal(numbers, { 8, 9 })
  assert(bytes.unpack_numbers("a", "u8", 1, 1, 1, numbers) == numbers)
  t.equal(numbers, { 97 })
  t.fails(function() bytes.parse_numbers("1", 3) end, "outside the string")
end)

t.test("lists of numbers are packed as string.pack does it", function()
  for type, case in pairs { i8 = { "i1", -128, 127 }, u8 = { "I1", 0, 255 },
    i16 = { "i2", -300, 1 }, u16 = { "I2", 1, 65535 }, i32 = { "i4", -1 << 31, 5 },
    u32 = { "I4", 1 << 31, 2 }, i64 = { "i8", math.mininteger, 3 }, u64 = { "I8", 1 << 62, 0 },
    f32 = { "f", 0.5, -math.huge }, f64 = { "d", 0.1, -1e300 } } do
    for _, order in ipairs { "", "<", ">" } do
      local list = { case[2], case[3] }
      local data = string.pack(order .. case[1]:rep(2), case[2], case[3])
      t.equal(bytes.pack_numbers(list, order .. type), data)
      t.equal(bytes.unpack_numbers(data, order .. type), list)
    end
  end
  t.equal(bytes.unpack_numbers("abcdefg", "u8", 2, nil, 5), { 98, 103 })
  t.equal(bytes.unpack_numbers(("\255"):rep(8), "u64"), { 2 ^ 64 })
  t.fails(function() bytes.unpack_numbers("abc", "i16", 1, 2) end, "too short")
  t.fails(function() bytes.unpack_numbers("abc", "i24") end, "a type such as")
  for type, value in pairs { u8 = 256, u64 = -1, i32 = 0.5, f32 = 1e39, f64 = "1" } do
    t.fails(function() bytes.pack_numbers({ 0, value }, type) end, "entry 2", "fit in " .. type)
  end
end)

t.test("arrays come from bytes and go back", function()
  local packed = string.pack("I2I2I2I2I2I2", 1, 2, 3, 4, 5, 600)
  local array = gs.array { type = "u16", shape = { 2, 3 }, bytes = packed }
  t.equal(array, { { 1, 2, 3 }, { 4, 5, 600 } })
  t.equal(array:tobytes(), packed)
  t.fails(function() gs.array { shape = { 2 }, bytes = packed } end, "needs 16 bytes, not 12")
  t.fails(function() array:convert { layout = "soa" }:tobytes() end, "a:convert")
end)

t.test("transpose reverses the axes", function()
  local function code(i, j, k) return 100 * i + 10 * j + k end
  local function reversed(k, j, i) return code(i, j, k) end
  local expected = gs.array { shape = { 4, 1, 2 }, fill = reversed }
  t.equal(gs.array { shape = { 2, 1, 4 }, fill = code }:transpose(), expected:tolist())
  t.equal(gs.array { shape = { 2, 3, 4 }, fill = code }:transpose():get(4, 2, 1), 124)
  t.equal(gs.array { shape = { 0, 3 } }:transpose().shape, { 3, 0 })
end)

t.test("transpose takes any order of axes, for every width and across blocks", function()
  local function code(i, j, k) return (i * 131 + j * 17 + k) % 251 end
  for _, element in ipairs { "u8", "u16", "f32", "f64" } do
    local turned = gs.array { type = element, shape = { 67, 3, 171 }, fill = code }
      :transpose { 3, 1, 2 }
    local expected = gs.array { type = element, shape = { 171, 67, 3 },
      fill = function(k, i, j) return code(i, j, k) end }
    assert(turned:tobytes() == expected:tobytes(), element)
    t.equal(turned.shape, expected.shape)
  end
  t.equal(gs.array { shape = { 1, 1 }, fill = 7 }:transpose(), { { 7 } })
  for _, axes in ipairs { { 1, 1 }, { 1 }, { 0, 2 }, "xy" } do
    t.fails(function() gs.array { shape = { 2, 2 } }:transpose(axes) end, "axes 1 to 2 once")
  end
end)

t.test("add works in place on floats", function()
  for _, element in ipairs { "f32", "f64" } do
    local a = gs.array { type = element, shape = { 2 }, fill = { 1, 2 } }
    a:add(gs.array { type = element, shape = { 2 }, fill = { 4, 8 } }, -0.5):add(a)
    t.equal(a, { -2, -4 })
    t.fails(function() a:add(gs.array { type = element, shape = { 3 } }) end, "one shape")
  end
end)

t.test("fill sets a box", function()
  local array = gs.array { type = "i32", shape = { 3, 5 } }
  array:fill(7, { 2, 2 }, { 3, 4 })
  array:fill(9, { 9, 1 }, { 3, 5 })
  t.equal(array, { { 0, 0, 0, 0, 0 }, { 0, 7, 7, 7, 0 }, { 0, 7, 7, 7, 0 } })
  t.fails(function() array:fill(1, { 1, 1 }, { 3, 6 }) end, "1..6 is out of range 1..5 on axis 2")
  t.fails(function() array:fill(0.5, { 1, 1 }, { 1, 1 }) end, "0.5 does not fit")
  array:fill(gs.array { type = "i32", shape = { 2, 2 }, fill = { { 1, 2 }, { 3, 4 } } }, { 1, 4 },
    { 2, 5 })
  t.equal(array, { { 0, 0, 0, 1, 2 }, { 0, 7, 7, 3, 4 }, { 0, 7, 7, 7, 0 } })
  t.fails(function() array:fill(array, { 1, 1 }, { 2, 2 }) end, "the box's shape")
  t.fails(function() array:fill(1) end, "two corners")
end)
