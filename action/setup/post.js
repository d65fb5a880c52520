require("../lib/runner").step(require("./compile-cache").end, "warning");
