import "./page.js";
import "./recordings/uploader.js";
import "./labelling/keys.js";
import "./training/explorer.js";
import "./analyses/player.js";
import "./recordings/guided.js";
import "./analyses/live.js";
import "./imports/import.js";
