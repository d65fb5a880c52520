require("../lib/cache").saveAsPlanned();
