// Sends every TCP connection of a Node process, except those to unlisted loopback ports, to the stand-in.
// Node's own clients ignore proxy variables. TLS still checks the name that the caller asked for.
"use strict";

const net = require("node:net");

const standIn = new URL(`http://${process.env.SHAKEDOWN_STAND_IN}`);
const loopbackPorts = (process.env.SHAKEDOWN_STAND_IN_PORTS ?? "").split(",");
const connect = net.Socket.prototype.connect;

/**
 * @param {unknown} host
 * @returns {boolean}
 */
function isRemote(host) {
  const local = /^(localhost\.?|.*\.localhost|127(\.\d+){3}|0\.0\.0\.0|\[?::1?\]?|::ffff:127\..*)$/i;
  return typeof host === "string" && host !== "" && !local.test(host);
}

/**
 * @this {net.Socket}
 * @param {...any} given
 * @returns {net.Socket}
 */
net.Socket.prototype.connect = function (...given) {
  // net.connect passes its arguments on as one list.
  const [first, second, third] = Array.isArray(given[0]) ? given[0] : given;
  const options = typeof first === "object" ? first : { port: first, host: second };
  const isTCP = options && !options.path;
  if (!isTCP || !(isRemote(options.host) || loopbackPorts.includes(String(options.port)))) {
    return Reflect.apply(connect, this, given);
  }
  const redirected = { ...options, host: standIn.hostname, port: Number(standIn.port || 80) };
  const listeners = [second, third].filter((value) => typeof value === "function");
  return Reflect.apply(connect, this, [redirected, ...listeners]);
};
