require("../../lib/cache").restoreOnly();
