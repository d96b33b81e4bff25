const server = Bun.serve({
  hostname: "127.0.0.1",
  port: 0,
  idleTimeout: 60,
  fetch: ({ url }) => Response.json({ message: "hello", path: url.slice(url.indexOf("/", 8)) }),
});
console.log(String(server.port));
