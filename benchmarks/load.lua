-- wrk script: each request is for the next student. Arguments: method, path, number of students, body.
-- @ in the path or body stands for the student's id.
local requests, turn = {}, 0

function init(args)
  local count = tonumber(args[3])
  for i = 1, math.min(count, 50000) do
    local id = string.format("S%06d", (i * 7919) % count + 1)
    requests[i] = wrk.format(args[1], (args[2]:gsub("@", id)), nil, args[4] and (args[4]:gsub("@", id)))
  end
end

function request()
  turn = turn % #requests + 1
  return requests[turn]
end

function done(summary, latency)
  local e = summary.errors
  io.write(string.format("RESULT %f %f %f %d\n", summary.requests / summary.duration * 1e6,
    latency:percentile(50) / 1000, latency:percentile(99) / 1000, e.status + e.connect + e.read + e.write + e.timeout))
end
