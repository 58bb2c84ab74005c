-- restore: a resumed crawl takes in what an earlier run recorded, while its site is still seeding.
--
-- In:   results as for a commit, but without leases. First come all the records ('finish'), and
--       only then their links ('part'), so that no recorded page can be queued again.
-- Guarantee: safe to repeat.

--include site/pages

if site.state == 'seeding' then
  for i, result in ipairs(request.results) do
    local source = result.source
    if result.action == 'part' then
      take_links(result)
    elseif claim(source.id) then
      if request.limits.max_depth then call('HSET', key.depths, source.id, source.depth) end
      if result.family then call('HINCRBY', key.families, result.family, 1) end
      site.scheduled = site.scheduled + 1
      site.note = site.note or result.note or false
      store_record(result, ARGV[1 + i], original_of(result))
    end
  end
  save()
end
return '{}'
