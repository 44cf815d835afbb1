// `import "statekeep/dotenv/config"` reads `.env` into `process.env`.

import { config } from "./dotenv";

config();
