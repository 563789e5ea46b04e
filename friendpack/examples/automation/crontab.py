# Each night, save every project that has changed and copy it away. Each Sunday, thin out.
0 3 * * *  $HOME/.local/bin/friendpack snapshot --all --if-changed -q; $HOME/.local/bin/friendpack sync --all -q
0 4 * * 0  $HOME/.local/bin/friendpack prune --all --keep-daily 14 --keep-monthly 12 --yes -q
