// The peers listen on every interface. Loaded with --require, this keeps them on loopback, and prints
// each port, so that a test can ask for any free one.
const { Server } = require("node:net");

// Giving listen() a host would make it asynchronous, and the peers read their port straight after it.
const bind = Server.prototype._listen2;
Server.prototype._listen2 = function (_address, port, _family, ...rest) {
  bind.call(this, "127.0.0.1", port, 4, ...rest);
  console.log(`port ${this.address().port}`);
};
