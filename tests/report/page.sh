# shellcheck shell=bash
# Reports, as headless Chromium builds them: they need nothing else, and names stay text.
. "$top_srcdir/tests/support/cli.sh"
. "$top_srcdir/tests/trainer/simulate.sh"
command -v chromium >/dev/null || exit 77

simulate data 80
sed -i '1s/,a1,/,<script>document.title=42<\/script>,/; 1s/,a2,/,<\/text><img src=x>,/' data/a.csv
cut -d, -f1,2 data/b.csv | sed '1s/b1/<b>kind/' >labels.csv
edit labels.csv '$2 = $2 > 0 ? "<i>high" : "low\&amp;"'

browse() {
    chromium --headless --no-sandbox --disable-gpu --disable-background-networking \
        --host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir="$PWD/profile" \
        --dump-dom "file://$PWD/$1" >dom.html 2>/dev/null
    ! grep -E '<(script|img|link|iframe)[ >]|<[bi]>|(src|href)="[^#]|url\([^#]|>(nan|NaN|inf)<' dom.html ||
        fail "$1 has markup from the data, a link or a broken number"
    [ "$(grep -o '<svg' dom.html | wc -l)" -ge "$2" ] || fail "$1 has fewer than $2 figures"
}

for model in ibfa "$small_gp"; do
    cofactor fit "$model" data -o fit.h5 2>/dev/null
    cofactor report fit.h5 --labels labels.csv -o report.html -q
    browse report.html 6
    for words in '<title>Fit of' '&lt;script&gt;doc' '&lt;i&gt;high' Relevance 'Top columns'; do
        contains dom.html "$words"
    done
done
cofactor compare ibfa fa data --target b --folds 2 --report compare.html >/dev/null 2>&1
browse compare.html 1
contains dom.html 'nearest neighbour'
