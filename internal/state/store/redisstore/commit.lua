-- Writes or deletes one record, if it is at the expected version.
--
-- KEYS: the record, the indexes to enter, the indexes to leave, the list of queues
-- ARGV: the record's key, expected version, next version (0 deletes), head,
--       number of indexes to enter, number of parts to remove,
--       the client's marker, the least that the marker should be, 1 to append to the head,
--       a score per index to enter, the names to remove, name-value pairs to put
-- Returns 0 if the record is at another version. Otherwise the write has taken
-- effect, now or earlier, and it lists the marker's old value and then the
-- indexes that held another type.
local record, key, expected, wanted = KEYS[1], ARGV[1], ARGV[2], ARGV[3]
local entering, removing = tonumber(ARGV[5]), tonumber(ARGV[6])
local marker, least = ARGV[7], tonumber(ARGV[8])
local unreadable = '9223372036854775808' -- store.Unreadable
local replaced = {}

local function isWrongType(reply)
  return type(reply) == 'table' and reply.err and reply.err:find('WRONGTYPE', 1, true)
end

local function isVersion(text)
  return text and text:find('^[1-9]%d*$') and (#text < 20 or (#text == 20 and text <= '18446744073709551615'))
end

-- Returns the version that Load reports, whether the key holds something damaged, and the head.
local function inspect()
  local fields = redis.pcall('HMGET', record, 'v', 'h')
  if isWrongType(fields) then return unreadable, true end
  if fields.err then fields = redis.call('HMGET', record, 'v', 'h') end -- raises the error
  if isVersion(fields[1]) and fields[2] then return fields[1], fields[1] == unreadable, fields[2] end
  if fields[1] or fields[2] then return unreadable, true end
  if #redis.call('HGETALL', record) == 0 then return '0', false end
  -- Parts alone look absent to a Load that asks for none of them.
  return expected == '0' and '0' or unreadable, true
end

local function callOnIndex(command, index, ...)
  local reply = redis.pcall(command, index, ...)
  if type(reply) ~= 'table' then return reply end
  if isWrongType(reply) then
    redis.call('UNLINK', index)
    table.insert(replaced, index)
  end
  return redis.call(command, index, ...) -- raises any other error
end

local queues = KEYS[#KEYS]
local function isQueue(index) return index:find('}:i:outbox/', 1, true) end -- store.QueuePrefix

-- A marker that is too low stays so, in case this reply is lost.
local function acknowledge()
  local old = callOnIndex('ZADD', queues, 'INCR', '1', marker) - 1
  if old < least then redis.call('ZADD', queues, old, marker) end
  return {old, unpack(replaced)}
end

-- Lua unpacks at most 8000 values. The step is even, to keep pairs together.
local function callInChunks(command, first, last)
  for i = first, last, 1000 do
    redis.call(command, record, unpack(ARGV, i, math.min(i + 999, last)))
  end
end

local current, damaged, head = inspect()
if wanted == '0' then
  if current ~= '0' and current ~= expected then return 0 end
  redis.call('UNLINK', record)
else
  if current == wanted then return acknowledge() end
  if current ~= expected then return 0 end
  if damaged then redis.call('UNLINK', record) end
  -- A full server refuses a script's first write, if that can take memory, and no
  -- later one. So HSET comes before the rest, and the write happens whole or not at all.
  redis.call('HSET', record, 'v', wanted, 'h', ARGV[9] == '1' and head .. ARGV[4] or ARGV[4])
  local names = 10 + entering
  callInChunks('HDEL', names, names + removing - 1)
  callInChunks('HSET', names + removing, #ARGV)
  for i = 1, entering do
    local index = KEYS[1 + i]
    callOnIndex('ZADD', index, ARGV[9 + i], key)
    if isQueue(index) then callOnIndex('ZADD', queues, 0, index) end
  end
end
for i = 2 + entering, #KEYS - 1 do
  local index = KEYS[i]
  if callOnIndex('ZREM', index, key) == 1 and isQueue(index) and redis.call('ZCARD', index) == 0 then
    callOnIndex('ZREM', queues, index)
  end
end
return acknowledge()
