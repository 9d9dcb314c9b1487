require('./app-tools.cjs')(async (name) => require(name));
