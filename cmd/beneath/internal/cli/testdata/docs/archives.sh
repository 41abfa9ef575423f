case $step in
'')
	cp "$TOP/unpack/testdata/release.tar.gz" "$TOP/unpack/testdata/upload.zip" .
	cp release.tar.gz base.tar.gz
	cp "$TOP/unpack/testdata/update.tar.gz" app.tar.gz
	;;
*.tar.xz*)
	needs gzip xz
	gzip -dc release.tar.gz | xz | tee tools.tar.xz > source.tar.xz
	;;
*shift_jis*)
	put "$WORK/papers/notes.txt" Text
	beneath pack "$WORK/papers" 資料.zip
	;;
esac
