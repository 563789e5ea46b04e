;;; friendpack.el --- Save a project from Emacs  -*- lexical-binding: t -*-

;;; Commentary:
;; M-x friendpack-snapshot keeps the project under a label.  Saving a file in a project that has
;; a .friend/ takes a checkpoint in the background.

;;; Code:

(defun friendpack-snapshot (label)
  "Save the current project with its context, under LABEL."
  (interactive "sLabel: ")
  (with-temp-buffer
    (call-process "friendpack" nil t nil "snapshot" "--" label)
    (message "%s" (string-trim (buffer-string)))))

(defun friendpack-checkpoint ()
  "Take a checkpoint if the current buffer is in a project with a context."
  (when (locate-dominating-file default-directory ".friend")
    (start-process "friendpack" "*friendpack*" "friendpack" "checkpoint" "-q")))

(add-hook 'after-save-hook #'friendpack-checkpoint)

(provide 'friendpack)
;;; friendpack.el ends here
