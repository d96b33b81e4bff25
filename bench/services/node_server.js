const server = require("node:http").createServer((request, response) => {
  response.setHeader("content-type", "application/json");
  response.end(JSON.stringify({ message: "hello", path: request.url }));
});
server.listen(0, "127.0.0.1", () => console.log(String(server.address().port)));
