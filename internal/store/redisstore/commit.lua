-- Writes or deletes one record, if it is at the expected version.
--
-- KEYS: the record, the indexes to enter, the indexes to leave
-- ARGV: the record's key, expected version, next version (0 deletes), head,
--       number of indexes to enter, number of parts to remove,
--       a score per index to enter, the names to remove, name-value pairs to put
-- Returns 1 if the write has taken effect, now or earlier, else 0.
local record, key, expected, wanted = KEYS[1], ARGV[1], ARGV[2], ARGV[3]
local entering, removing = tonumber(ARGV[5]), tonumber(ARGV[6])
local current = redis.call('HGET', record, 'v') or '0'

-- Lua unpacks at most 8000 values. The step is even, to keep pairs together.
local function callInChunks(command, first, last)
  for i = first, last, 1000 do
    redis.call(command, record, unpack(ARGV, i, math.min(i + 999, last)))
  end
end

if wanted == '0' then
  if current ~= '0' and current ~= expected then return 0 end
  redis.call('UNLINK', record)
else
  if current == wanted then return 1 end
  if current ~= expected then return 0 end
  -- A full server refuses a script's first write, if that can take memory, and no
  -- later one. So HSET comes first, and the write happens whole or not at all.
  redis.call('HSET', record, 'v', wanted, 'h', ARGV[4])
  local names = 7 + entering
  callInChunks('HDEL', names, names + removing - 1)
  callInChunks('HSET', names + removing, #ARGV)
  for i = 1, entering do
    redis.call('ZADD', KEYS[1 + i], ARGV[6 + i], key)
  end
end
for i = 2 + entering, #KEYS do
  redis.call('ZREM', KEYS[i], key)
end
return 1
