import "./page.js";
import "./recordings/uploader.js";
import "./labelling/keys.js";
import "./training/explorer.js";
import "./analyses/player.js";
