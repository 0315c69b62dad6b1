#!/bin/sh
# Makes the binary samples again. It needs pandoc, pdflatex and Python's reportlab.
set -e
cd "$(dirname "$0")"
export SOURCE_DATE_EPOCH=1709251200
pandoc kelp.md -o kelp.docx
# Only Word's writer tracks changes, so the deleted word is taken out for the others.
sed 's/\[never\]{[^}]*} //' kelp.md | pandoc -o kelp.odt
sed 's/\[never\]{[^}]*} //' kelp.md | pandoc --toc -o kelp.epub
pdflatex -interaction=batchmode paper.tex
rm paper.aux paper.log
python3 - <<'PYTHON'
from reportlab.pdfbase import pdfmetrics, cidfonts
from reportlab.pdfgen.canvas import Canvas

pdf = Canvas('cjk.pdf')
for font, lines in [
    ('HeiseiMin-W3', ['北の湾で三年にわたって調べたところ、昆', '布の森は波を弱めることが分かった。']),
    ('STSong-Light', ['海带森林保护鱼类。']),
    ('HYSMyeongJo-Medium', ['다시마 숲은 물고기를 보호한다.']),
]:
    pdfmetrics.registerFont(cidfonts.UnicodeCIDFont(font))
    text = pdf.beginText(72, 700)
    text.setFont(font, 12)
    text.textLines(lines)
    pdf.drawText(text)
    pdf.showPage()
pdf.save()

pdf = Canvas('locked.pdf', encrypt='kelp')
pdf.drawString(72, 700, 'Kelp slows the tide.')
pdf.save()
PYTHON
