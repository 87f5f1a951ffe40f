-- Lists what follows a position in one shard of an index. Redis can start at a
-- score but not at a member within it, so a binary search finds the rank.
--
-- KEYS: the index
-- ARGV: the position's score and key, the last score to include, the limit,
--       1 if descending
-- Returns key, score, key, score..., ascending either way.
local index, score, key, bound = KEYS[1], ARGV[1], ARGV[2], ARGV[3]
local limit, descending = tonumber(ARGV[4]), ARGV[5] == '1'

-- Lua's own < follows the server's locale; a sorted set compares bytes.
local function less(a, b)
  for i = 1, math.min(#a, #b) do
    local x, y = a:byte(i), b:byte(i)
    if x ~= y then return x < y end
  end
  return #a < #b
end

local low = redis.call('ZCOUNT', index, '-inf', '(' .. score)
local high = redis.call('ZCOUNT', index, '-inf', score)
while low < high do
  local middle = math.floor((low + high) / 2)
  local member = redis.call('ZRANGE', index, middle, middle)[1]
  if less(member, key) or (member == key and not descending) then
    low = middle + 1
  else
    high = middle
  end
end

local first, past = low, low
if descending then
  first = math.max(low - limit, redis.call('ZCOUNT', index, '-inf', '(' .. bound))
else
  past = math.min(low + limit, redis.call('ZCOUNT', index, '-inf', bound))
end
if first >= past then return {} end
return redis.call('ZRANGE', index, first, past - 1, 'WITHSCORES')
