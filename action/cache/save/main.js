require("../../lib/cache").saveOnly();
