const ms = require("ms");

exports.answer = () => ms(6 * 7);
