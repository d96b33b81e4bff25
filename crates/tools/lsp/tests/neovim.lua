-- An editing session. Neovim's own client converts every position, so these columns count bytes.

local function eventually(what, holds)
  assert(vim.wait(60000, holds, 10), "gave up waiting for " .. what)
end

local function expect(found, wanted)
  assert(vim.deep_equal(found, wanted), vim.inspect(found) .. " is not " .. vim.inspect(wanted))
end

vim.cmd("filetype on | edit main.hako")
local main = vim.api.nvim_get_current_buf()
eventually("the server", function() return #vim.lsp.get_clients({ bufnr = main }) == 1 end)
local client = vim.lsp.get_clients()[1]

local function move_to(line, text)
  vim.api.nvim_win_set_cursor(0, { line, vim.fn.getline(line):find(text, 1, true) - 1 })
end

local function ask(method)
  local params = vim.lsp.util.make_position_params(0, client.offset_encoding)
  params.context = { includeDeclaration = true, triggerKind = 1 }
  return client:request_sync("textDocument/" .. method, params, 60000, main).result
end

move_to(3, "円")
expect(ask("hover").contents.value, "```hako\n円: Circle\n```")
move_to(3, "area")
expect(#ask("references"), 2)
assert(vim.iter(ask("completion")):any(function(item) return item.label == "area" end), "`area` is not offered")

vim.lsp.buf.format({ timeout_ms = 60000 })
expect(vim.fn.getline(3), 'print("😀" + 円.area())')

local before = 'print("😀"); local 数: Int = '
vim.api.nvim_buf_set_lines(main, 3, 3, true, { before .. '"字"' })
eventually("an error", function() return #vim.diagnostic.get(main) == 1 end)
local found = vim.diagnostic.get(main)[1]
expect({ found.lnum, found.col, found.end_col }, { 3, #before, #before + #'"字"' })
vim.api.nvim_buf_set_lines(main, 3, 4, true, {})
eventually("the error to go", function() return #vim.diagnostic.get(main) == 0 end)

move_to(3, "area")
vim.lsp.buf.definition()
eventually("the jump", function() return vim.fn.expand("%:t") == "circle.hako" end)
expect(vim.api.nvim_win_get_cursor(0), { 2, 2 })

client:stop()
eventually("the server to exit", function() return #vim.lsp.get_clients() == 0 end)
