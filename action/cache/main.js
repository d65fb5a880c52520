require("../lib/cache").restoreAndPlanSave();
