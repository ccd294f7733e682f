# The commands that the README and the manual showed at commit 44c4417. They must keep working.
set -e

# README.md
sketchmix fit docs/flights.csv -k 8 --standardize
sketchmix sketch docs/flights.csv -k 8 --standardize --by month -o months
sketchmix decode months/jun.sketch months/jul.sketch -k 5 -o summer.json
sketchmix predict summer.json docs/flights.csv -o labels.csv

# docs/workflow.md
sketchmix sketch docs/flights.csv -k 8 --standardize --by month -o months
sketchmix decode months -k 4
sketchmix decode months/jun.sketch months/jul.sketch months/aug.sketch -k 6
sketchmix sweep months -k 2..12
sketchmix sketch docs/flights.csv --plan months/jan.sketch -o more.sketch
sketchmix merge months/jan.sketch more.sketch -o jan-and-more.sketch
sketchmix merge months/jan.sketch months/feb.sketch months/mar.sketch -o window.sketch
sketchmix decode window.sketch -k 4 -o march.json
sketchmix merge window.sketch months/apr.sketch --minus months/jan.sketch -o window.sketch
sketchmix decode window.sketch -k 4 --like march.json -o april.json
sketchmix sketch docs/flights.csv --plan months/jan.sketch --by carrier -o carriers
sketchmix merge months --minus carriers/UA.sketch -o without-united.sketch
sketchmix compare months/jan.sketch months/jul.sketch

# docs/privacy.md
sketchmix plan --columns age,hours --bounds 0:100,0:80 -k 5 --epsilon 1 --delta 1e-6 -o public.sketch
sketchmix sketch site-a.csv --plan public.sketch --epsilon 1 --delta 1e-6 -o a.sketch
sketchmix sketch site-b.csv --plan public.sketch --epsilon 1 --delta 1e-6 -o b.sketch
sketchmix decode a.sketch b.sketch -k 5
